import assert from 'node:assert/strict';
import { test } from 'node:test';
import { asksForAdvice } from '../../examples/contract-review/fakes.js';
import { startApp, until } from './app.js';

async function reviewed(t, app, text, isReady = ({ status }) => status !== 'queued') {
  const document = await app.upload('m1', text);
  await until(t, async () => assert.ok(isReady(await app.review(document))));
  return app.review(document);
}

test('the Worker on a healthy day', async (t) => {
  const app = await startApp(t);

  await t.test('reviews a file once for each matter, however often it is uploaded', async () => {
    const text = 'Confidential. Either party may terminate.';
    const [{ labels, advice, http }] = await Promise.all([1, 2, 3].map(() => reviewed(t, app, text)));
    assert.deepEqual([http, labels.labels, labels.manualReview], [200, ['confidentiality', 'termination'], false]);
    assert.match(advice.text, /notice period/);
    assert.deepEqual([app.claude.stats.calls, app.gpt.stats.calls], [2, 0]);
    assert.equal((await app.upload('m1', text)).status, 'done');
    const other = await app.upload('m2', text);
    assert.equal(other.status, 'queued');
    await until(t, async () => assert.equal((await app.review(other)).status, 'done'));
  });

  await t.test('tells the uploader to fix a file that gets a 400, and tries it nowhere else', async () => {
    const before = app.claude.stats.calls;
    const { http, status, error } = await reviewed(t, app, 'UNREADABLE');
    assert.deepEqual([http, status], [400, 'fix_file']);
    assert.match(error, /upload it again/);
    assert.deepEqual([app.claude.stats.calls - before, app.gpt.stats.calls], [1, 0]);
    const [letter] = (await app.inbox()).letters;
    assert.deepEqual([letter.reason, letter.report.attempts[0].status], ['fatal', 400]);
    const dismiss = () => app.send('operator', 'DELETE', `/inbox/${encodeURIComponent(letter.id)}`);
    assert.deepEqual([(await dismiss()).status, (await dismiss()).status], [204, 404]);
  });

  await t.test('keeps a document that met a bad key for the operator, who replays it', async () => {
    app.claude.queue('auth');
    const document = await reviewed(t, app, 'We indemnify you.');
    assert.equal(document.status, 'with_operator');
    const [{ id }] = (await app.inbox()).letters;
    assert.equal((await app.send('operator', 'POST', `/inbox/${id}/replay`)).status, 202);
    await until(t, async () => assert.equal((await app.review(document)).status, 'done'));
    assert.equal((await app.inbox()).total, 0);
  });

  await t.test('refuses files that are empty, binary or too large', async () => {
    const files = [' \n', Uint8Array.of(0x25, 0x50, 0xff, 0), 'x'.repeat(500_001)];
    const replies = await Promise.all(files.map((file) => app.upload('m1', file)));
    assert.deepEqual(
      replies.map(({ http }) => http),
      [400, 400, 413],
    );
  });

  await t.test('opens each route only to its own token', async () => {
    for (const [token, method, path] of [
      ['uploader', 'GET', '/inbox'],
      ['', 'GET', '/inbox'],
      ['uploader', 'POST', '/inbox/a/replay'],
      ['uploader', 'DELETE', '/inbox/a'],
      ['operator', 'POST', '/matters/m1/documents'],
      ['wrong', 'GET', `/matters/m1/documents/${'0'.repeat(64)}`],
    ]) {
      assert.equal((await app.send(token, method, path)).status, 401, `${method} ${path}`);
    }
  });
});

test('without a token set, the inbox is shut', async (t) => {
  const app = await startApp(t, { INBOX_TOKEN: '' });
  for (const token of ['', 'undefined']) assert.equal((await app.send(token, 'GET', '/inbox')).status, 401);
});

test('labels go down to GPT and then to a flagged template, while advice waits for Claude', async (t) => {
  const app = await startApp(t);
  const hasLabels = ({ labels }) => labels;
  app.claude.set({ fault: 529 });
  const first = await reviewed(t, app, 'Confidential.', hasLabels);
  assert.deepEqual([first.labels.labels, first.labels.report.servedBy], [['confidentiality'], 'gpt']);
  assert.equal(first.labels.report.degraded, true);
  assert.match(app.gpt.requests[0].body.messages[0].content, /^Return JSON/);

  app.gpt.set({ answer: 'I would rather chat.' });
  const second = await reviewed(t, app, 'Terminate.', hasLabels);
  assert.deepEqual([second.labels.manualReview, second.labels.report.outcome], [true, 'last_resort']);
  assert.equal((await app.review(first)).advice, undefined);

  app.claude.set({ fault: undefined });
  for (const document of [first, second]) {
    await until(t, async () => assert.equal((await app.review(document)).advice?.report.servedBy, 'claude'));
  }
  assert.equal(app.gpt.requests.some(asksForAdvice), false);
});
