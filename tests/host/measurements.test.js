import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rig } from './support/rig.js';

const price = { inputPerMTok: 1e6, outputPerMTok: 2e6 };
const alerts = (events) => events('alert').map(({ alert, target }) => [alert, target].join(' ').trim());

async function askEachSecond({ ask, clock }, count, request) {
  for (let call = 0; call < count; call++) {
    await ask(request);
    await clock.advance(1000);
  }
}

test("a call's events tell its whole story, under its report's id", async () => {
  const { ask, primary, backup, events } = rig({ workflow: 'labels' });
  primary.set({ fault: { type: 'server_error', delayMs: 30 } });
  backup.set({ firstTokenMs: 100, tokenMs: 10 });
  const { report } = await ask({ format: 'anthropic', stream: true });
  assert.deepEqual(
    events().map(({ type }) => type),
    ['send', 'attempt', 'wait', 'send', 'attempt', 'send', 'attempt', 'outcome'],
  );
  for (const { id, workflow } of events()) assert.deepEqual([id, workflow], [report.id, 'labels']);

  const [[wait], [first, second, third], [outcome]] = ['wait', 'attempt', 'outcome'].map(events);
  assert.partialDeepStrictEqual(first, {
    target: 'primary',
    model: 'big',
    number: 1,
    class: 'server_error',
    status: 500,
    durationMs: 30,
  });
  assert.partialDeepStrictEqual(wait, { target: 'primary', reason: 'backoff', delayMs: second.waitMs });
  assert.partialDeepStrictEqual(third, { ...report.attempts[2], model: 'small', firstTokenMs: 100, durationMs: 150 });
  assert.deepEqual(third.tokens, { input: backup.stats.inputTokens, output: 6 });
  assert.partialDeepStrictEqual(outcome, {
    outcome: 'fallback',
    servedBy: 'backup',
    attempts: 3,
    durationMs: 210 + wait.delayMs,
  });
  assert.notEqual((await ask()).report.id, report.id);
});

test('each change of a breaker is an event, and shows in the statistics', async () => {
  const subject = rig({ breaker: { failures: 5, withinMs: 30_000, openMs: 45_000 } });
  const { primary, policy, clock, ask, events } = subject;
  primary.set({ fault: 529 });
  await askEachSecond(subject, 10);
  assert.partialDeepStrictEqual(policy.stats().targets.primary, { breaker: 'open', attempts: 5, readyInMs: 39_000 });
  assert.partialDeepStrictEqual(events('skip')[0], { target: 'primary', reason: 'open' });
  primary.set({ fault: undefined });
  await clock.advance(40_000);
  await ask();
  assert.deepEqual(
    events('breaker').map(({ state }) => state),
    ['open', 'half_open', 'closed'],
  );
});

test('a target that is forced open stays out of use until it is reset', async () => {
  const { policy, clock, ask, events } = rig();
  policy.forceOpen('primary');
  await clock.advance(3_600_000);
  assert.equal((await ask()).report.servedBy, 'backup');
  policy.reset('primary');
  assert.equal((await ask()).report.servedBy, 'primary');
  assert.deepEqual(
    events('breaker').map(({ reason }) => reason),
    ['forced', 'reset'],
  );
});

test('a listener that throws, rejects or calls the policy breaks nothing', async () => {
  const listeners = [() => assert.fail('thrown'), async () => assert.fail('rejected'), () => subject.policy.stats()];
  let subject;
  for (const onEvent of listeners) {
    subject = rig({ onEvent });
    subject.primary.set({ fault: 500 });
    assert.equal((await subject.ask()).report.servedBy, 'backup');
    await subject.assertNothingLeaks();
  }
});

test('a listener may cancel the call at any event', async () => {
  for (const type of ['send', 'attempt', 'wait']) {
    const caller = new AbortController();
    const onEvent = (event) => event.type === type && caller.abort('enough');
    const { ask, primary, backup, assertNothingLeaks } = rig({ onEvent, signal: caller.signal });
    primary.set({ fault: 500 });
    await assert.rejects(ask(), (reason) => reason === 'enough');
    assert.equal(backup.stats.calls, 0);
    await assertNothingLeaks();
  }
});

test('the statistics tell recovered calls from failures that a user saw', async () => {
  const { ask, primary, policy, clock } = rig({ workflow: 'chat' });
  for (const faults of [[], [500], [429], ['invalid_request']]) {
    primary.queue(...faults);
    await ask();
    await clock.advance(60_000);
  }
  primary.queue('cut');
  await ask({ stream: true });
  const { targets, workflows } = policy.stats();
  const calls = { calls: 5, recovered: 2, userVisibleFailures: 2, retryRate: 2 / 5, fallbackRate: 1 / 5 };
  assert.partialDeepStrictEqual(workflows.chat, { ...calls, attempts: 7 });
  assert.partialDeepStrictEqual(targets.primary, {
    attempts: 6,
    errorRate: 4 / 6,
    rateLimitedRate: 1 / 6,
    inFlight: 0,
  });
  const each = 1 / 6;
  assert.deepEqual(targets.primary.errorRateByClass, {
    server_error: each,
    network: each,
    rate_limited: each,
    invalid_request: each,
  });
});

test('the statistics give the median and the 95th percentile of latency', async () => {
  const { ask, primary, policy } = rig({ hedge: false });
  primary.set({ firstTokenMs: ({ number }) => 1000 + ((number * 37) % 100) * 10 });
  for (let call = 0; call < 100; call++) await ask();
  const { p50Ms, p95Ms } = policy.stats().targets.primary;
  assert.ok(Math.abs(p50Ms - 1500) < 50 && Math.abs(p95Ms - 1950) < 50, `${p50Ms}, ${p95Ms}`);
});

test('spending counts what a broken attempt may have cost, and nothing for a refusal', async () => {
  const { ask, primary, policy } = rig({ backup: false, primary: { price } });
  primary.queue(529, { type: 'cut', at: 'before_content' });
  const { attempts } = (await ask({ format: 'anthropic', stream: true })).report;
  assert.deepEqual(
    attempts.map(({ maybeBilled }) => maybeBilled),
    [false, true, false],
  );
  const { total, retries } = policy.stats().targets.primary;
  const { input } = attempts[2].tokens;
  assert.deepEqual(
    [retries, total],
    [
      { tokens: input, usd: input },
      { tokens: 2 * input + 6, usd: 2 * input + 12 },
    ],
  );
});

test('an outage raises each alert once, and the next outage raises it again', async () => {
  const subject = rig();
  for (const episode of [1, 2]) {
    subject.primary.set({ fault: undefined });
    await askEachSecond(subject, 200);
    subject.primary.set({ fault: 529 });
    await askEachSecond(subject, 30);
    const expected = ['error_rate primary', 'fallback_rate'].flatMap((alert) => Array(episode).fill(alert));
    assert.deepEqual(alerts(subject.events).sort(), expected);
  }
});

for (const fault of ['auth', 'model_not_found', 'quota', 'rate_limited']) {
  test(`${fault} raises its alert once`, async () => {
    const subject = rig();
    subject.primary.set({ fault });
    await askEachSecond(subject, 70);
    assert.deepEqual(
      alerts(subject.events).filter((alert) => alert !== 'fallback_rate'),
      [`${fault} primary`],
    );
  });
}

test('spent retries raise an alert once', async () => {
  const subject = rig({ backup: false, retry: { attempts: 2 } });
  subject.primary.set({ fault: 500 });
  await askEachSecond(subject, 2);
  assert.deepEqual(alerts(subject.events), ['retries_exhausted']);
});

test('a lasting rise in latency raises an alert', async () => {
  const subject = rig({ hedge: false });
  subject.primary.set({ firstTokenMs: 100 });
  await askEachSecond(subject, 150, { stream: true });
  assert.deepEqual(alerts(subject.events), []);
  subject.primary.set({ firstTokenMs: 600 });
  await askEachSecond(subject, 70, { stream: true });
  assert.deepEqual(
    alerts(subject.events).filter((alert) => alert !== 'fallback_rate'),
    ['latency primary'],
  );
});

test('statistics stay bounded however many models and workflows the callers name', async () => {
  const { send, policy } = rig({ targets: [] });
  for (let call = 0; call < 1500; call++)
    await send({ model: `m${call}`, using: policy.with({ workflow: `w${call}` }) });
  const { targets, workflows } = policy.stats();
  assert.ok(Object.keys(targets).length < 1100 && Object.keys(workflows).length < 1100);
});
