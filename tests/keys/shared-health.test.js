import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fleet, isHealth, NEVER } from './fleet.js';

const HOUR = 3_600_000;
const breakerOf = (policy) => policy.stats().targets.primary.breaker;

function setUp(options) {
  const world = fleet(options);
  /** Makes calls one after another, and lets the background work end. Gives the last report. */
  async function calls(policy, count = 1, name = 'run', more = {}) {
    let result;
    for (let call = 0; call < count; call++) {
      result = await world.clock.run(world.ask[name](policy, more)).catch((error) => error);
      await world.clock.advance(300);
    }
    return result.report;
  }
  return { ...world, calls };
}

for (const skewMs of [0, 20_000, -20_000, HOUR, -HOUR]) {
  describe(`with a second instance whose clock is off by ${skewMs} ms`, () => {
    const breaker = { failures: 5, openMs: 45_000 };

    test('an open breaker reaches it, for no longer than the cool-down, and so does the recovery', async () => {
      const { clock, instance, primary, calls } = setUp({ breaker });
      const [first, second] = [instance(), instance({ skewMs })];
      primary.set({ fault: 'overloaded' });
      await calls(first, 5);
      await calls(second);
      // Far ahead, the opening reads as history, and the instance must find out for itself.
      if (skewMs < HOUR) assert.equal(breakerOf(second), 'open');
      assert.ok(second.stats().targets.primary.readyInMs <= 45_000);
      primary.set({ fault: undefined });
      await clock.advance(50_000);
      await calls(first, 3);
      await calls(second, 2);
      assert.deepEqual([first, second].map(breakerOf), ['closed', 'closed']);
    });

    test('it takes over the probing when the instance that opened the breaker is gone', async () => {
      const { clock, instance, primary, calls } = setUp({ breaker });
      primary.set({ fault: 'overloaded' });
      await calls(instance(), 5);
      const second = instance({ skewMs });
      await calls(second);
      primary.set({ fault: undefined });
      await clock.advance(100_000);
      assert.equal((await calls(second, 6)).servedBy, 'primary');
    });

    test('forceOpen and reset reach it, and its own later word wins', async () => {
      const { clock, instance, calls } = setUp();
      const [first, second] = [instance(), instance({ skewMs })];
      first.forceOpen('primary');
      await clock.advance(10);
      await calls(second);
      assert.equal(breakerOf(second), 'open');
      second.reset('primary');
      await clock.advance(2000);
      await calls(first);
      assert.equal(breakerOf(first), 'closed');
    });

    test('a stated wait benches it for no longer than was stated', async () => {
      const { instance, primary, calls } = setUp();
      primary.queue({ type: 'rate_limited', retryAfterMs: 50_000 });
      await calls(instance());
      const second = instance({ skewMs });
      await calls(second);
      const { readyInMs } = second.stats().targets.primary;
      assert.ok(readyInMs <= 50_000 && (skewMs === HOUR || readyInMs > 25_000), `${readyInMs}`);
    });

    test('it starts with learned latency, and overtakes a late stream', async () => {
      const { clock, instance, primary, calls } = setUp();
      await calls(instance(), 30, 'streamed fetch');
      const second = instance({ skewMs });
      await calls(second, 1, 'streamed fetch');
      primary.queue('hang');
      const began = clock.now();
      assert.equal((await calls(second, 1, 'streamed fetch')).complete, true);
      assert.ok(clock.now() - began < 5000);
    });
  });
}

test('failures add up across instances that each see only one', async () => {
  const { instance, primary, calls } = setUp({ breaker: { failures: 5, withinMs: 30_000, openMs: 45_000 } });
  primary.set({ fault: 'overloaded' });
  let last;
  for (let count = 0; count < 6; count++) {
    last = instance();
    await calls(last);
  }
  assert.equal(breakerOf(last), 'open');
});

test('a bench holds only for its credential', async () => {
  const { instance, primary, calls } = setUp();
  primary.queue('quota');
  await calls(instance());
  const tenant = instance({
    targets: [{ name: 'primary', baseURL: primary.baseURL, model: 'primary-model', apiKey: 'b' }],
  });
  await calls(tenant);
  assert.equal(tenant.readyInMs(), 0);
});

test('retries that one instance has spent are spent for another', async () => {
  const retry = { budget: 4, baseMs: 400, capMs: 400 };
  const { instance, primary, calls } = setUp({ chain: ['primary'], retry, breaker: { failures: 100 } });
  primary.set({ fault: 'overloaded' });
  assert.equal((await calls(instance(), 1, 'run', { deadlineMs: 3000 })).attempts.length, 5);
  assert.ok((await calls(instance(), 1, 'run', { deadlineMs: 3000 })).attempts.length <= 2);
});

test('an instance that only asks readyInMs hears of a reset', async () => {
  const { clock, instance, calls } = setUp({ chain: ['primary'], retry: { maxWaitMs: 0 } });
  const [operator, consumer] = [instance(), instance()];
  operator.forceOpen('primary');
  await clock.advance(10);
  await calls(consumer);
  assert.ok(consumer.readyInMs() > 0);
  operator.reset('primary');
  for (let look = 0; look < 2; look++) {
    await clock.advance(2000);
    consumer.readyInMs();
  }
  assert.equal(consumer.readyInMs(), 0);
});

test('an instance whose only target is open hears of a reset through its failing calls', async () => {
  const { clock, instance, calls } = setUp({ chain: ['primary'], retry: { maxWaitMs: 0 } });
  const [operator, other] = [instance(), instance()];
  operator.forceOpen('primary');
  await clock.advance(10);
  assert.equal((await calls(other, 2)).outcome, 'failed');
  operator.reset('primary');
  assert.equal((await calls(other, 6)).outcome, 'primary');
});

test('no call waits for the store, and all store work is handed to waitUntil', async () => {
  const work = [];
  const { clock, instance, ask, sleep } = setUp({ waitUntil: (promise) => work.push(promise) });
  let running = 0;
  async function through(perform) {
    running++;
    await sleep(2000);
    running--;
    return perform();
  }
  for (const policy of [instance({ through }), instance({ through: () => NEVER, waitUntil() {} })]) {
    const began = clock.now();
    await clock.run(ask.run(policy));
    assert.ok(clock.now() - began < 1000);
  }
  assert.ok(running > 0);
  await clock.run(Promise.all(work));
  assert.equal(running, 0);
});

test('healthy traffic is shared in batches', async () => {
  const { clock, instance, operations } = setUp();
  const policy = instance();
  for (let call = 0; call < 1000; call++) {
    await policy.run(() => 'answer');
    await clock.advance(10);
  }
  assert.ok(operations.length > 0 && operations.length < 40, `${operations.length} operations in 10 s`);
});

test('a damaged snapshot is replaced, and one of a later version is left alone', async () => {
  for (const [value, kept] of [
    ['{"v":1,"breaker":', false],
    ['{"v":2}', true],
  ]) {
    const { instance, calls, store, operations, primary } = setUp();
    await calls(instance());
    const { key } = operations.find(({ key }) => isHealth(key));
    await store.set(key, { value, evict: 'first' });
    primary.set({ fault: 'overloaded' });
    assert.equal((await calls(instance(), 6)).servedBy, 'backup');
    assert.equal((await store.get(key)) === value, kept);
  }
});

test('with the store down, an instance opens and closes its own breaker', async () => {
  const { clock, instance, primary, calls } = setUp();
  const policy = instance({ through: () => Promise.reject(new Error('down')) });
  primary.set({ fault: 'overloaded' });
  await calls(policy, 5);
  assert.equal(breakerOf(policy), 'open');
  primary.set({ fault: undefined });
  await clock.advance(30_000);
  assert.equal((await calls(policy, 3)).servedBy, 'primary');
});
