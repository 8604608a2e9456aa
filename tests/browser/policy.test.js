import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, test } from 'node:test';
import { faultOf } from '../host/support/matrix.js';
import { answerOf, FORMATS } from '../host/support/requests.js';
import { eventually, listening, serve } from '../host/support/rig.js';
import { testBrokenStreams } from '../host/support/socket-matrix.js';
import { launchBrowser, servePage } from '../support/browser.js';

const csp = (more) => ({
  'content-security-policy': `default-src 'self'; connect-src 'self' http://127.0.0.1:*; script-src 'self' ${more}`,
});
const headers = csp("'wasm-unsafe-eval'");
const wasm = await readFile(new URL(import.meta.resolve('llm-breakwater/core.wasm')));
const site = await servePage(new URL('page.js', import.meta.url), { headers });
const browser = await launchBrowser();
after(() => Promise.all([browser.close(), site.close()]));

/** A page under the strict CSP. An uncaught error or rejection in it fails the test. */
async function open(t, { origin } = site) {
  const page = await browser.newPage();
  const uncaught = [];
  page.on('pageerror', (error) => uncaught.push(error.message));
  t.after(async () => {
    await page.close();
    assert.deepEqual(uncaught, []);
  });
  await page.goto(origin);
  return page;
}

async function pair(t, settings, listenOptions) {
  const [primary, backup] = [
    await listening(t, 'primary', settings, listenOptions),
    await listening(t, 'backup', {}, listenOptions),
  ];
  const targets = [primary, backup].map(({ name, origin }) => ({ name, baseURL: origin }));
  return { primary, backup, targets };
}

const askThroughPolicy = ([options, format, stream]) =>
  askSdk(format, { origin: options.targets[0].baseURL, fetch: createPolicy(options).fetch, stream });

test('the real SDKs survive an outage, under a CSP with only wasm-unsafe-eval', async (t) => {
  const [page, { targets }] = [await open(t), await pair(t, { fault: 529 })];
  for (const format of FORMATS) {
    for (const stream of [false, true]) {
      assert.equal(await page.evaluate(askThroughPolicy, [{ targets }, format, stream]), answerOf('backup'));
    }
  }
});

test('broken streams', async (t) => {
  const page = await open(t);
  await testBrokenStreams(t, (...input) => page.evaluate((input) => overSockets(createPolicy, ...input), input));
});

test('a broken stream is restarted in a Web Worker', async (t) => {
  const [page, { primary, backup }] = [await open(t), await pair(t, { fault: faultOf })];
  const subject = {
    format: 'anthropic',
    way: 'stream of an iterable',
    type: 'quiet_end',
    at: 'after_content',
    afterOutput: 'restart',
  };
  const inWorker = (input) =>
    new Promise((resolve, reject) => {
      const worker = new Worker('/main.js', { type: 'module' });
      Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject }).postMessage(input);
    });
  const { text } = await page.evaluate(inWorker, [{ primary: primary.origin, backup: backup.origin }, subject]);
  assert.equal(text, answerOf('backup'));
});

test('no header of ours fails a CORS preflight, on a retry, a fallback or a keyed call', async (t) => {
  const page = await open(t);
  const { primary, targets } = await pair(t, { fault: 500 }, { allowHeaders: ['authorization', 'content-type'] });
  targets[1].apiKey = 'backup-key';
  const options = { targets, key: 'once', retry: { baseMs: 1 } };
  assert.equal(await page.evaluate(askThroughPolicy, [options, 'ollama', false]), answerOf('backup'));
  assert.equal(primary.stats.calls, 2);
});

test("a wait that CORS hides in the headers is read from the provider's message", async (t) => {
  const [page, { primary, targets }] = [await open(t), await pair(t)];
  primary.queue({ type: 'rate_limited', retryAfterMs: 1000 });
  await page.evaluate(askThroughPolicy, [{ targets, chain: ['primary'], retry: { baseMs: 1 } }, 'openai-chat', false]);
  const [refused, second] = primary.requests;
  assert.ok(second.at - refused.at >= 1000);
});

test('a redirect, which a browser hides, takes no key elsewhere, and the backup answers', async (t) => {
  const [page, { primary: elsewhere, targets }] = [await open(t), await pair(t)];
  const cors = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };
  const moved = await serve(t, ({ method, url }, response) =>
    response.writeHead(method === 'OPTIONS' ? 204 : 307, { ...cors, location: elsewhere.origin + url }).end(),
  );
  targets[0].baseURL = moved.origin;
  assert.equal(
    await page.evaluate(askThroughPolicy, [{ targets, retry: { baseMs: 1 } }, 'anthropic', false]),
    answerOf('backup'),
  );
  assert.equal(elsewhere.stats.calls, 0);
});

test('a relative URL is read against the base of the page, as fetch reads it', async (t) => {
  const html = '<!doctype html><base href="/app/"><script type="module" src="/main.js"></script>';
  const based = await servePage(new URL('page.js', import.meta.url), { html, files: { '/app/data': 'here' } });
  t.after(based.close);
  const page = await open(t, based);
  assert.equal(await page.evaluate(async () => (await createPolicy().fetch('data')).text()), 'here');
});

test('what Chromium throws for a cut or refused connection is network', async (t) => {
  const [page, fake] = [await open(t), await listening(t, 'fake', { fault: 'cut' })];
  const thrown = (origin) => askSdk('ollama', { origin }).catch(classify);
  const cut = await page.evaluate(thrown, fake.origin);
  await fake.close();
  assert.deepEqual([cut, await page.evaluate(thrown, fake.origin)], Array(2).fill({ class: 'network' }));
});

/** Chromium may say that it is online a moment before requests pass, so the news is held back until they do. */
async function goOnline(page) {
  await page.evaluate(() => void Object.defineProperty(navigator, 'onLine', { value: false, configurable: true }));
  await page.context().setOffline(false);
  const passes = () =>
    fetch('/').then(
      ({ ok }) => ok,
      () => false,
    );
  await eventually(() => page.evaluate(passes), 'requests pass again');
  await page.evaluate(() => {
    delete navigator.onLine;
    dispatchEvent(new Event('online'));
  });
}

for (const way of ['fetch', 'stream of a Response', 'stream of an iterable']) {
  test(`${way}: a call made offline blames nobody, spends no attempt, and resumes on online`, async (t) => {
    const [page, { targets }] = [await open(t), await pair(t)];
    await page.context().setOffline(true);
    const outcome = page.evaluate(
      async ([targets, way]) => {
        const onEvent = ({ type, reason }) => (globalThis.isWaiting ||= type === 'wait' && reason === 'offline');
        const policy = createPolicy({
          targets,
          onEvent,
          retry: { attempts: 1, maxWaitMs: 0 },
          breaker: { failures: 1 },
        });
        const { text, error } = await converse(policy, { format: 'anthropic', way }, { ...targets[0], model: 'm' });
        globalThis.isWaiting = true;
        return [text, error?.message, policy.stats().targets.primary.breaker];
      },
      [targets.map((target) => ({ ...target, model: 'm' })), way],
    );
    await eventually(() => page.evaluate(() => globalThis.isWaiting), 'the call waits for the network');
    await goOnline(page);
    assert.deepEqual(await outcome, [answerOf('primary'), undefined, 'closed']);
  });
}

test('a call that stays offline ends at its deadline', async (t) => {
  const [page, { targets }] = [await open(t), await pair(t)];
  await page.context().setOffline(true);
  const failure = (targets) =>
    createPolicy({ targets, deadlineMs: 300 })
      .run(({ target }) => fetch(target.baseURL))
      .catch((error) => error.class);
  assert.equal(await page.evaluate(failure, targets), 'deadline');
});

test('the slim entry holds no wasm, and works once init has loaded it', async (t) => {
  const slimSite = await servePage(new URL('slim-page.js', import.meta.url), {
    headers,
    files: { '/generated/core_bg.wasm': wasm },
  });
  t.after(slimSite.close);
  const script = await (await fetch(`${slimSite.origin}/main.js`)).text();
  assert.doesNotMatch(script, /[\w+/]{1000}/);
  const page = await open(t, slimSite);
  await assert.rejects(
    page.evaluate(() => slim.createPolicy()),
    /await init\(\)/,
  );
  await assert.rejects(
    page.evaluate(() => slim.init('/missing.wasm')),
    /status|MIME/,
  );
  await page.evaluate(() => slim.init());
  assert.equal(await page.evaluate(async () => (await slim.createPolicy().run(() => 7)).value), 7);
});

test('under a CSP without wasm-unsafe-eval, the error names what is missing', async (t) => {
  const strict = await servePage(new URL('page.js', import.meta.url), { headers: csp('') });
  t.after(strict.close);
  await assert.rejects(
    (await open(t, strict)).evaluate(() => createPolicy()),
    /unsafe-eval/,
  );
});
