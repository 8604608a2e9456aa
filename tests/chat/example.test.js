import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundle, serve } from '../../examples/chat/serve.ts';
import { launchBrowser, servePage } from '../support/browser.js';
import { startWorker } from '../support/worker.js';

await bundle();
const browser = await launchBrowser();
after(() => browser.close());

const whole = (name) => new RegExp(`^This is ${name}\\. A breakwater [^.]+ lie still\\.$`);

/** Each test has a Worker of its own, so that no breaker carries over. */
async function openChat(t) {
  const chat = await serve();
  const page = await browser.newPage();
  t.after(() => Promise.all([page.close(), chat.close()]));
  await page.goto(chat.origin);
  // A busy machine could look too late to see what stood there for a moment.
  await page.evaluate(() => {
    const turns = document.querySelector('#turns');
    globalThis.shown = [];
    const note = () =>
      shown.push(['.answer', '.status'].map((name) => turns.lastChild.querySelector(name).textContent));
    new MutationObserver(note).observe(turns, { childList: true, subtree: true });
  });
  const send = async (text) => {
    await page.getByLabel('Message').fill(text);
    await page.keyboard.press('Enter');
  };
  const ended = async () => {
    await page.locator('#stop:disabled').waitFor();
    const [answer, status, badge] = await page.locator('article').last().locator('p:not(.question)').allTextContents();
    return { answer, status, badge, shown: await page.evaluate(() => shown) };
  };
  const press = (name) => page.getByRole('button', { name }).click();
  return { ...chat, page, send, ended, press };
}

async function until(holds) {
  for (let tries = 0; tries < 200 && !holds(); tries++) await sleep(50);
  assert.ok(holds());
}

test('a healthy answer has no badge, its text stays text, and the next question carries it', async (t) => {
  const { page, send, ended, claude } = await openChat(t);
  const markup = '<img src="data:," onerror="document.title=1">';
  claude.set({ answer: markup });
  await send(markup);
  const { answer, status, badge } = await ended();
  assert.deepEqual([answer, status, badge, await page.locator('img').count()], [markup, '', '', 0]);
  await send('More');
  await ended();
  assert.deepEqual(
    claude.requests[1].body.messages.map(({ content }) => content),
    [markup, markup, 'More'],
  );
});

test('a cut answer is taken back, and the fallback gives a whole one with a badge', async (t) => {
  const { press, ended } = await openChat(t);
  await press('Cut the stream');
  const { answer, badge, shown } = await ended();
  assert.match(answer, whole('gpt'));
  assert.equal(badge, 'Answered by a fallback: gpt');
  assert.ok(shown.some(([text]) => text.includes('claude')));
  assert.ok(shown.some(([text, status]) => text === '' && status.includes('broke off')));
});

test('a rate limit shows a countdown, and then the answer', async (t) => {
  const { press, ended } = await openChat(t);
  await press('Meet a rate limit');
  const { answer, shown } = await ended();
  assert.match(answer, whole('(claude|gpt)'));
  assert.ok(shown.some(([, status]) => /busy\. Trying again in \d s/.test(status)));
});

test('with both providers down, the last resort is marked as automatic', async (t) => {
  const { press, ended } = await openChat(t);
  await press('Take both down');
  const { answer, badge } = await ended();
  assert.deepEqual([answer.startsWith('I cannot answer'), badge], [true, 'Automatic reply']);
});

test('Stop, and closing the tab, each close the upstream call', async (t) => {
  const { page, send, press, ended, claude, gpt } = await openChat(t);
  claude.set({ answer: 'word '.repeat(10_000) });
  for (const leave of [
    async () => assert.equal((await press('Stop').then(ended)).status, 'Stopped.'),
    () => page.close(),
  ]) {
    await send('Hello');
    await page.locator('article').last().getByText('word').waitFor();
    assert.equal(claude.stats.open, 1);
    await leave();
    await until(() => claude.stats.open === 0);
  }
  assert.deepEqual([claude.stats.calls, gpt.stats.calls], [2, 0]);
});

test('a Worker that dies in the middle of an answer leaves an error on the page', async (t) => {
  const chat = await serve();
  chat.claude.set({ answer: 'word '.repeat(10_000) });
  const page = await browser.newPage();
  t.after(() => page.close());
  try {
    await page.goto(chat.origin);
    await page.getByLabel('Message').fill('Hello');
    await page.keyboard.press('Enter');
    await page.getByText('word').waitFor();
  } finally {
    await chat.close();
  }
  assert.match(await page.getByText('not complete').textContent(), /incomplete: /);
});

test('a body that is no conversation is refused, and reaches no provider', async (t) => {
  const { origin, claude, close } = await serve();
  t.after(close);
  for (const body of ['', '{}', '[]', '[null]', '[{"role":"system","content":"x"}]'])
    assert.equal((await fetch(`${origin}/chat`, { method: 'POST', body })).status, 400, body);
  assert.equal(claude.stats.calls, 0);
});

test('a page of another origin needs no preflight, and its deadline reaches the Worker', async (t) => {
  const [worker, site] = await Promise.all([
    startWorker(new URL('worker.js', import.meta.url)),
    servePage(new URL('page.js', import.meta.url), { headers: { 'content-security-policy': "script-src 'self'" } }),
  ]);
  const page = await browser.newPage();
  t.after(() => Promise.all([page.close(), worker.close(), site.close()]));
  await page.goto(site.origin);
  const remainingMs = Number(await page.evaluate((url) => globalThis.readText(url), `${worker.origin}/?room=1#top`));
  assert.ok(remainingMs > 20_000 && remainingMs <= 29_500, String(remainingMs));
});
