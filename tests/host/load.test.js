import assert from 'node:assert/strict';
import { test } from 'node:test';
import { post, rawRequest } from './support/requests.js';
import { rig } from './support/rig.js';

const times = (count, call) => Promise.all(Array.from({ length: count }, (_, index) => call(index)));

test('calls past maxConcurrent spill to the next target', async () => {
  const { send, clock, primary, calls } = rig({ primary: { maxConcurrent: 2 } });
  primary.set({ firstTokenMs: 1000 });
  const replies = await clock.run(times(5, () => send()));
  assert.deepEqual([calls(), replies[4].report.skipped], [[2, 3], [{ target: 'primary', reason: 'full' }]]);
});

test('with nowhere to spill, calls wait their turn, oldest first, and a stream keeps its slot to its end', async () => {
  const { send, clock, primary, elapsed, assertNothingLeaks } = rig({ backup: false, primary: { maxConcurrent: 2 } });
  const alongside = [];
  primary.set({ tokenMs: 200, fault: () => void alongside.push(primary.stats.open) });
  const replies = await clock.run(times(10, (seed) => send({ seed, stream: true })));
  assert.ok(replies.every(({ report }) => report.complete));
  assert.equal(Math.max(...alongside), 1);
  assert.deepEqual(
    primary.requests.map(({ body }) => body.seed >> 1),
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4],
  );
  assert.ok(elapsed() < 6500, `five rounds of a second took ${elapsed()} ms`);
  await assertNothingLeaks();
});

test('a line of quick calls drains about as fast as the target can serve it', async () => {
  const { send, clock, primary, elapsed } = rig({ backup: false, primary: { maxConcurrent: 4 } });
  primary.set({ firstTokenMs: 100 });
  const replies = await clock.run(times(200, () => send()));
  assert.ok(replies.every(({ report }) => report.complete));
  assert.ok(elapsed() < 7500, `5 s of work took ${elapsed()} ms`);
});

test('a call that may not wait is shed, with a time to come back', async () => {
  const { send, clock, primary } = rig({ backup: false, primary: { maxConcurrent: 1 }, retry: { maxWaitMs: 0 } });
  primary.set({ firstTokenMs: 1000 });
  const [, { status, text, response }] = await clock.run(times(2, () => send()));
  assert.deepEqual([status, JSON.parse(text).error.type, primary.stats.calls], [503, 'unavailable', 1]);
  assert.ok(response.headers.get('retry-after') > 0);
});

test('a slot is freed by a failure, a cancel and a body that is dropped', async () => {
  const { ask, policy, clock, primary } = rig({ primary: { maxConcurrent: 1 } });
  primary.set({ tokenMs: 100 });
  primary.queue('invalid_request', 'hang');
  await ask();
  const caller = new AbortController();
  clock.setTimeout(() => caller.abort(), 10);
  await assert.rejects(ask({ init: { signal: caller.signal } }));
  const [url, body] = rawRequest('openai-chat', primary.origin, { stream: true });
  await (await clock.run(policy.fetch(url, post(body)))).body.cancel();
  assert.equal((await ask()).report.servedBy, 'primary');
});

test('weights share traffic in proportion', async () => {
  const { send, calls } = rig({ primary: { weight: 3 }, backup: { weight: 1 } });
  for (let call = 0; call < 600; call++) await send();
  assert.ok(Math.abs(calls()[1] - 150) < 40, `${calls()}`);
});

test('a bad canary trips its own breaker on little traffic, and no call fails', async () => {
  const { ask, backup, policy, events } = rig({
    primary: { weight: 95 },
    backup: { weight: 5 },
    breaker: { openMs: 600_000 },
  });
  backup.set({ fault: 500 });
  for (let call = 0; call < 200; call++) assert.equal((await ask()).report.servedBy, 'primary');
  assert.deepEqual(
    events('breaker').map(({ target, state }) => `${target} ${state}`),
    ['backup open'],
  );
  assert.equal(policy.stats().targets.primary.breaker, 'closed');
});

test("a canary opens on answers that only it gets wrong, and nobody's on a prompt that all get wrong", async () => {
  const { run, events } = rig({ primary: { weight: 80 }, backup: { weight: 20 }, breaker: { openMs: 600_000 } });
  const answer = ({ target }) => target.name;
  for (let call = 0; call < 50; call++)
    await assert.rejects(run(answer, { accept: () => false }), { class: 'rejected' });
  assert.deepEqual(events('breaker'), []);
  for (let call = 0; call < 100; call++) await run(answer, { accept: (name) => name === 'primary' });
  assert.deepEqual(
    events('breaker').map(({ target, state }) => `${target} ${state}`),
    ['backup open'],
  );
});

test('a pool of keys passes over one that is revoked or spent, and nothing is degraded', async () => {
  const pooled = (apiKey) => ({ name: apiKey, apiKey, baseURL: 'https://primary.test', model: 'big', weight: 1 });
  const { ask, primary } = rig({ targets: ['revoked', 'spent', 'good'].map(pooled) });
  primary.set({ fault: ({ apiKey }) => ({ revoked: 'auth', spent: 'quota' })[apiKey] });
  for (let call = 0; call < 20; call++) {
    assert.partialDeepStrictEqual((await ask()).report, { servedBy: 'good', degraded: false });
  }
  assert.equal(primary.requests.filter(({ apiKey }) => apiKey === 'spent').length, 1);
});

test('a request that leans on held state stays on the member of a pool that it was sent to', async () => {
  const { ask, calls } = rig({ primary: { weight: 1 }, backup: { weight: 99 } });
  for (let call = 0; call < 10; call++) await ask({ format: 'openai-responses', previous_response_id: 'resp_1' });
  assert.deepEqual(calls(), [10, 0]);
});

test('a burst over a stated rate limit is paced, and nothing fails', async () => {
  const { send, ask, clock, primary } = rig({ backup: false });
  primary.set({ rateLimit: { requests: 60 } });
  await ask();
  const replies = await clock.run(times(90, () => send()));
  assert.ok(replies.every(({ status }) => status === 200));
  assert.ok(primary.stats.faulty <= 2, `${primary.stats.faulty} calls were refused`);
});

test('a thousand mixed calls at once each get their own answer, and leave nothing behind', async () => {
  const { send, clock, primary, backup, assertNothingLeaks } = rig();
  const answer = ({ body }) => `answer#${body.seed}#`;
  const faults = [null, 529, null, 'reset', null, { type: 'quiet_end', at: 'before_content' }, null];
  primary.set({ answer, firstTokenMs: ({ number }) => number % 50, fault: ({ number }) => faults[number % 7] });
  backup.set({ answer });
  const replies = await clock.run(times(1000, (seed) => send({ seed, stream: seed % 2 === 0 })));
  for (const [seed, { text }] of replies.entries()) assert.deepEqual(text.match(/answer#\d+#/g), [`answer#${seed}#`]);
  await assertNothingLeaks();
});
