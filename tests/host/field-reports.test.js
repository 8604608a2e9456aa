// Faults that users of other libraries have met. More are in broken-streams.test.js and waiting.test.js.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { classify, ProviderError } from 'llm-breakwater';
import { drill, virtualClock } from 'llm-breakwater/testing';
import { askSdk } from './support/clients.js';
import { answerOf, FORMATS, post, rawRequest, readChat } from './support/requests.js';
import { rejection, rig, trail } from './support/rig.js';

const HOUR = 3_600_000;
const early = (type) => ({ type, at: 'before_content' });

describe('errors inside a 200 stream', () => {
  test('an overload has the same class in a stream as with status 529', async () => {
    for (const format of FORMATS) {
      const { ask, primary } = rig({ backup: false });
      primary.queue(529, early('error_event'));
      const { attempts } = (await ask({ format, stream: true })).report;
      assert.deepEqual(
        attempts.map((each) => `${each.status} ${each.class}`),
        ['529 overloaded', '200 overloaded', '200 ok'],
      );
    }
  });

  test("the class, the provider's type and the original body stay reachable", async () => {
    const { chat, opener, clock, policy, primary } = rig({ chain: ['primary'], retry: { attempts: 1 } });
    for (const fault of ['error_event', early('error_event')]) {
      primary.set({ fault });
      const { error } = await chat({}, opener({ format: 'anthropic', stream: true }));
      assert.ok(error.cause instanceof ProviderError);
      assert.deepEqual([error.class, JSON.parse(error.cause.body).error.type], ['overloaded', 'overloaded_error']);
      const thrown = await rejection(
        clock.run(askSdk('anthropic', { origin: primary.origin, fetch: policy.fetch, stream: true })),
      );
      assert.equal(thrown.error.error.type, 'overloaded_error');
    }
  });

  test('one policy governs whole and streamed calls alike', async () => {
    for (const call of [
      ({ ask }) => ask(),
      ({ ask }) => ask({ stream: true }),
      ({ run }) => run(),
      ({ chat }) => chat(),
    ]) {
      const subject = rig();
      subject.primary.set({ fault: 500 });
      assert.deepEqual(trail((await call(subject)).report), [
        'primary server_error',
        'primary server_error',
        'backup ok',
      ]);
    }
  });

  test('a drill takes the same path as a real overload', async () => {
    const [real, drilled] = [rig(), rig()];
    real.primary.set({ fault: 'overloaded' });
    const using = drilled.policy.with({
      fetch: drill({ host: 'primary.test', fault: 'overloaded', fetch: drilled.upstream }),
    });
    assert.deepEqual((await drilled.ask({ using })).report.attempts, (await real.ask()).report.attempts);
  });
});

describe('stalls', () => {
  test('by default, a silent stream is ended and closed after five minutes', async () => {
    const { ask, primary, elapsed, assertNothingLeaks } = rig();
    primary.set({ fault: 'stall' });
    assert.deepEqual([(await ask({ stream: true })).error.class, elapsed()], ['incomplete', 300_000]);
    await assertNothingLeaks();
  });

  test('pings keep a model that thinks for long alive', async () => {
    const { ask, primary } = rig({ idleMs: 10_000 });
    primary.set({ firstTokenMs: 120_000, pingMs: 5000 });
    assert.deepEqual(trail((await ask({ format: 'anthropic', stream: true })).report), ['primary ok']);
  });

  test('endless pings are bounded, before content and after', async () => {
    const { ask, primary, elapsed } = rig({ idleMs: 30_000, firstTokenMs: 60_000 });
    primary.queue({ ...early('stall'), pingMs: 10_000 }, { type: 'stall', pingMs: 10_000 });
    assert.deepEqual([(await ask({ stream: true })).report.servedBy, elapsed()], ['backup', 60_000]);
    assert.deepEqual([(await ask({ stream: true })).error.class, elapsed()], ['deadline', 630_000]);
  });

  test('the default deadline spares a stream whose content keeps coming, and a chosen one does not', async () => {
    for (const [deadlineMs, complete] of [
      [undefined, true],
      [570_000, false],
    ]) {
      const { ask, primary } = rig({ deadlineMs });
      primary.set({ tokenMs: 200_000 });
      assert.equal((await ask({ stream: true })).report.complete, complete);
    }
  });

  test("an attempt's timer aborts only that attempt", async () => {
    const { ask, primary, elapsed } = rig({ primary: { attemptMs: 2000 } });
    primary.set({ fault: 'hang' });
    assert.deepEqual([trail((await ask()).report), elapsed()], [['primary timeout', 'backup ok'], 2000]);
  });
});

describe('breakers', () => {
  for (const fault of ['invalid_request', 'auth', 'context_length', 'cut', 'hang']) {
    test(`a probe that ends in ${fault} frees its slot`, async () => {
      const { ask, clock, primary, policy } = rig({ deadlineMs: 10_000, breaker: { failures: 1, openMs: 1000 } });
      primary.queue(529, fault);
      for (let call = 0; call < 3; call++) await clock.advance(2000).then(() => ask());
      assert.deepEqual([primary.stats.calls, policy.stats().targets.primary.breaker], [3, 'closed']);
    });
  }

  test('with every target cooling, a call waits if that fits its deadline, and else fails with a retry time', async () => {
    const { run, primary, elapsed } = rig({ backup: false, breaker: { failures: 1, openMs: 20_000 } });
    primary.queue(529);
    await rejection(run(undefined, { retry: { attempts: 1 } }));
    const error = await rejection(run(undefined, { deadlineMs: 5000 }));
    assert.deepEqual([error.class, error.retryAfterMs, elapsed()], ['unavailable', 20_000, 0]);
    assert.equal((await run()).report.servedBy, 'primary');
  });
});

describe('fallback', () => {
  test('each workflow has its own chain and a presentable last outcome', async () => {
    const { chat, backup, calls } = rig();
    backup.set({ fault: 529 });
    const { text, report } = await chat({ workflow: 'help', chain: ['backup'], lastResort: () => 'We are busy.' });
    assert.deepEqual([text, report.outcome, calls()[0]], ['We are busy.', 'last_resort', 0]);
  });

  test('a limited target is skipped until it resets', async () => {
    const { ask, clock, primary } = rig();
    primary.queue({ type: 'rate_limited', retryAfterMs: 20_000 });
    await ask();
    await clock.advance(19_000);
    assert.deepEqual((await ask()).report.skipped, [{ target: 'primary', reason: 'retry_after' }]);
    await clock.advance(2000);
    assert.equal((await ask()).report.servedBy, 'primary');
  });

  test('a mistyped primary is loud, and no other vendor bills for it', async () => {
    const { ask, primary, backup, events } = rig();
    primary.set({ fault: 'model_not_found' });
    for (let call = 0; call < 10; call++) assert.equal((await ask()).status, 404);
    assert.deepEqual([backup.stats.calls, events('alert')[0].alert], [0, 'model_not_found']);
  });

  test("a fallback's bytes are passed on with no notice in them", async () => {
    const [{ ask, primary }, { backup }] = [rig(), rig()];
    primary.set({ fault: 529 });
    const [url, body] = rawRequest('openai-chat', backup.origin, { model: 'small', stream: true });
    assert.equal((await ask({ stream: true })).text, await (await backup.fetch(url, post(body))).text());
  });

  test("a fallback's 400 does not hide the first cause", async () => {
    const { ask, run, primary, backup } = rig();
    primary.set({ fault: 529 });
    backup.set({ fault: 'invalid_request' });
    assert.equal((await ask()).status, 529);
    const error = await rejection(run());
    assert.deepEqual([error.class, error.cause.status], ['overloaded', 529]);
  });

  test('a slow primary is overtaken, the loser is cancelled, and both are recorded', async () => {
    const { ask, primary, policy, clock, events, assertNothingLeaks } = rig();
    primary.set({ firstTokenMs: 500 });
    for (let call = 0; call < 20; call++) await ask({ stream: true });
    primary.queue('hang');
    const start = clock.now();
    const { report } = await ask({ stream: true });
    assert.deepEqual([trail(report), events('hedge').length], [['primary cancelled', 'backup ok'], 1]);
    assert.ok(clock.now() - start < 3000 && policy.stats().targets.primary.hedges.tokens > 0);
    await assertNothingLeaks();
  });

  test("the caller's own functions are never hedged unless asked", async () => {
    const { chat, primary } = rig();
    primary.set({ firstTokenMs: 500 });
    for (let call = 0; call < 20; call++) await chat();
    primary.set({ firstTokenMs: 30_000 });
    assert.deepEqual(trail((await chat()).report), ['primary ok']);
    assert.deepEqual(trail((await chat({ hedge: true })).report), ['primary cancelled', 'backup ok']);
  });
});

describe('browsers', () => {
  test('network failures of every engine get one class', () => {
    const messages = [
      'Failed to fetch',
      'network error',
      'Load failed',
      'NetworkError when attempting to fetch resource.',
    ];
    for (const message of [
      ...messages,
      'The Internet connection appears to be offline.',
      'The network connection was lost.',
    ]) {
      assert.equal(classify(new TypeError(message)).class, 'network', message);
    }
  });

  /** The device sleeps in mid-stream: time passes, no timer fires, and the socket dies without a sign. */
  async function sleepThroughAnswer(sleepMs) {
    const awake = virtualClock();
    let slept = 0;
    const clock = { ...awake, now: () => awake.now() + slept };
    const { policy, opener, primary, elapsed } = rig({ clock, afterOutput: 'restart', breaker: { failures: 1 } });
    primary.queue('stall');
    const reading = readChat(policy.stream(opener({ stream: true })));
    await clock.advance(1000);
    slept = sleepMs;
    return {
      ...(await clock.run(reading)),
      awakeMs: elapsed() - slept,
      breaker: policy.stats().targets.primary.breaker,
    };
  }

  test('time asleep is not blamed on the provider, and recovery starts on waking', async () => {
    const { text, resets, breaker, awakeMs } = await sleepThroughAnswer(120_000);
    assert.deepEqual([text, resets, breaker], [answerOf('primary'), 1, 'closed']);
    assert.ok(awakeMs < 20_000);
  });

  test('a sleep that outlasts the deadline ends the call, and is no evidence against the provider', async () => {
    const { error, breaker } = await sleepThroughAnswer(HOUR);
    assert.deepEqual([error.class, breaker], ['deadline', 'closed']);
  });
});
