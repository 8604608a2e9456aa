import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reportOf } from 'llm-breakwater';
import { post, rawRequest } from './support/requests.js';
import { rejection, rig, trail } from './support/rig.js';

const HOUR = 3_600_000;

test('attempts, delay and total time are bounded by default', async () => {
  for (const fault of [500, 'hang', { type: 'rate_limited', retryAfterMs: 25_000 }]) {
    const { ask, primary, elapsed } = rig({ backup: false });
    primary.set({ fault });
    const { outcome, attempts } = (await ask()).report;
    assert.ok(outcome === 'failed' && attempts.length <= 5 && elapsed() <= 570_000);
    assert.ok(attempts.reduce((sum, { waitMs }) => sum + waitMs, 0) <= 60_000);
  }
});

test('a limit that resets in hours fails at once, with a time for a queue', async () => {
  const { run, primary, elapsed } = rig({ backup: false });
  primary.queue({ type: 'rate_limited', retryAfterMs: 2 * HOUR });
  assert.deepEqual([(await rejection(run())).retryAfterMs, elapsed()], [2 * HOUR, 0]);
});

test('a workflow may wait far longer than the default allows', async () => {
  const { run, primary, elapsed } = rig({ backup: false });
  primary.queue({ type: 'rate_limited', retryAfterMs: HOUR / 2 });
  await assert.rejects(run(), { class: 'rate_limited' });
  await run(undefined, { workflow: 'nightly', deadlineMs: HOUR, retry: { maxWaitMs: HOUR } });
  assert.ok(elapsed() >= HOUR / 2 && primary.stats.calls === 2);
});

for (const type of ['rate_limited', 'overloaded']) {
  test(`no call reaches a target that is ${type} before its stated time`, async () => {
    const { send, clock, primary } = rig({ backup: false });
    primary.queue({ type, retryAfterMs: 40_000 });
    const first = send();
    await clock.advance(10);
    await clock.run(Promise.all([first, send(), send({ stream: true })]));
    const [refused, ...later] = primary.requests;
    assert.deepEqual(
      later.map(({ at }) => at >= refused.at + 40_000),
      [true, true, true],
    );
  });
}

test('retry options belong to a workflow, and an event comes before each wait', async () => {
  const { run, primary, events } = rig({ backup: false });
  primary.queue(500, 500);
  const { report } = await run(undefined, { workflow: 'chat', retry: { baseMs: 100, capMs: 100 } });
  const waits = report.attempts.slice(1).map(({ waitMs }) => waitMs);
  assert.deepEqual(
    events('wait').map(({ delayMs }) => delayMs),
    waits,
  );
  assert.ok(Math.max(...waits) <= 100);
});

test('callers that fail together do not retry in step', async () => {
  const { send, clock, primary } = rig({ backup: false, breaker: { failures: 100 } });
  primary.queue(...Array(20).fill(529));
  const replies = await clock.run(Promise.all(Array.from({ length: 20 }, () => send())));
  const waits = replies.map(({ report }) => report.attempts[1].waitMs);
  assert.ok(new Set(waits).size > 15 && Math.max(...waits) - Math.min(...waits) > 250, `${waits}`);
});

test('spent quota gets one request, and its target is benched', async () => {
  const { ask, primary } = rig({ backup: false });
  primary.set({ fault: 'quota' });
  for (let call = 0; call < 3; call++) assert.equal((await ask()).status, 429);
  assert.equal(primary.stats.calls, 1);
});

const nested = JSON.stringify({
  error: { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'Resource has been exhausted.' },
});
for (const [claim, expected, status, body] of [
  ['a rate limit nested in a JSON string', 'rate_limited', 200, { error: { message: nested } }],
  [
    "a gateway's 400 whose code blames the provider",
    'server_error',
    400,
    { success: false, error: [{ code: 2005, message: 'Failed to get response from provider' }] },
  ],
  ['an empty 520', 'server_error', 520, ''],
]) {
  test(`${claim} is retried`, async () => {
    const { ask, primary } = rig({ backup: false });
    primary.queue({ type: 'status', status, body });
    assert.deepEqual(trail((await ask()).report), [`primary ${expected}`, 'primary ok']);
  });
}

test("a binding's capacity error, which has no status, moves the call on", async () => {
  const error = Object.assign(new Error('3040: Capacity temporarily exceeded, please try again.'), { name: 'AiError' });
  const { report } = await rig().run({ primary: () => Promise.reject(error), backup: () => 1 });
  assert.deepEqual(trail(report), ['primary overloaded', 'backup ok']);
});

test('a 400 for an empty balance benches the target, and one for a malformed request does not', async () => {
  const { ask, primary } = rig();
  const error = { type: 'invalid_request_error', message: 'Your credit balance is too low to access the API.' };
  primary.queue('invalid_request', null, { type: 'status', status: 400, body: { type: 'error', error } });
  const served = [];
  for (let call = 0; call < 4; call++) served.push((await ask({ format: 'anthropic' })).report.servedBy);
  assert.deepEqual([served, primary.stats.calls], [[undefined, 'primary', 'backup', 'backup'], 3]);
});

test('a busy service catches up within seconds of a short outage', async () => {
  const { send, clock, primary } = rig({ backup: false, deadlineMs: 10_000, onEvent: undefined });
  const began = clock.now();
  primary.set({ firstTokenMs: 300, fault: ({ at }) => at - began >= 2000 && at - began < 4000 && 529 });
  const calls = [];
  while (clock.now() - began < 12_000) {
    calls.push(send());
    await clock.advance(20);
  }
  const reports = (await clock.run(Promise.all(calls))).map(({ report }) => report);
  assert.ok(reports.every(({ complete }) => complete));
  assert.ok(reports.slice(-100).every(({ attempts }) => attempts[0].waitMs === 0));
});

test('a busy target that refuses a third of its calls keeps its breaker closed', async () => {
  const { send, clock, primary, events } = rig({ backup: false });
  primary.set({ firstTokenMs: 3000, fault: ({ number }) => number % 3 === 0 && 503 });
  const calls = [];
  while (calls.length < 200) {
    calls.push(send());
    await clock.advance(30);
  }
  await clock.run(Promise.all(calls));
  assert.deepEqual(events('breaker'), []);
});

test('the report of a long stream may be awaited before its body is read', async () => {
  const { policy, clock, primary, elapsed } = rig();
  primary.set({ answerTokens: 500 });
  const [url, body] = rawRequest('openai-chat', primary.origin, { stream: true });
  const response = await clock.run(policy.fetch(url, post(body)));
  await clock.advance(10);
  assert.deepEqual([(await clock.run(reportOf(response))).complete, elapsed()], [true, 10]);
  assert.match(await response.text(), /primary-500.*\[DONE\]/s);
});

test('with no other target, calls that hung in an outage are all answered after it', async () => {
  const { send, clock, primary } = rig({ backup: false, deadlineMs: 60_000 });
  const began = clock.now();
  primary.set({
    firstTokenMs: ({ stream, number }) => (stream ? 500 : 2000) + (number % 7) * 100,
    fault: ({ at }) => at - began >= 30_000 && at - began < 50_000 && 'hang',
  });
  const calls = [];
  while (calls.length < 140) {
    calls.push(send({ stream: calls.length % 2 === 0 }));
    await clock.advance(500);
  }
  const replies = await clock.run(Promise.all(calls));
  assert.equal(replies.filter(({ status }) => status !== 200).length, 0);
});

test('one 429 in a hundred does not slow a busy service down, however early it comes', async () => {
  const { send, clock, primary } = rig({ backup: false, deadlineMs: 10_000, onEvent: undefined });
  const isRefused = (number) => number % 100 === 10 || number === 4;
  primary.set({ firstTokenMs: 300, fault: ({ number }) => isRefused(number) && 'rate_limited' });
  const calls = [];
  while (calls.length < 1000) {
    calls.push(send());
    await clock.advance(10);
  }
  const reports = (await clock.run(Promise.all(calls))).map(({ report }) => report);
  assert.ok(reports.every(({ complete, attempts }) => complete && attempts[0].waitMs === 0));
});
