import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { createPolicy, memoryStore } from 'llm-breakwater';
import { fleet, NEVER, times } from './fleet.js';

const UNKNOWN = { status: 'unknown', value: undefined };
const YEAR = 365 * 86_400_000;
const down = () => Promise.reject(new Error('down'));

test('of 100 concurrent callers one fires the effect, and its value is kept for good', async () => {
  const { clock, instance, sleep } = fleet();
  const effect = mock.fn(() => sleep(500).then(() => ({ receipt: 7 })));
  const policies = await times(5, () => instance());
  const results = await clock.run(times(100, (index) => policies[index % 5].once('charge', effect)));
  assert.equal(results.filter(({ status }) => status === 'done').length, 1);
  assert.ok(results.every(({ value }) => value.receipt === 7));
  await clock.advance(YEAR);
  assert.deepEqual(await instance().once('charge', effect), { status: 'replayed', value: { receipt: 7 } });
  assert.equal(effect.mock.callCount(), 1);
});

test('whatever befalls each store operation and the effect, it never fires twice', async () => {
  const faults = {
    works: (perform) => perform(),
    refused: down,
    'reply lost': (perform) => perform().then(down),
    silent: () => NEVER,
    late: (perform, { sleep }) => sleep(20_000).then(perform),
    'dies before': (_, { kill }) => kill() ?? NEVER,
    'dies after': (perform, { kill }) => perform().then(kill),
  };
  const effects = {
    returns: () => 'receipt',
    throws: down,
    hangs: () => NEVER,
    dies: ({ kill }) => kill() ?? NEVER,
  };
  const names = Object.keys(faults);
  const plans = names.flatMap((a) => names.flatMap((b) => Object.keys(effects).map((effect) => [effect, a, b])));
  for (const [kind, ...plan] of plans) {
    const { clock, instance, sleep } = fleet({ deadlineMs: 10_000 });
    const story = `the effect ${kind}; the store: ${plan}`;
    const tools = { sleep, kill: () => first.kill() };
    const first = instance({ through: (perform) => faults[plan.shift() ?? 'works'](perform, tools) });
    const firings = [];
    const fire = (who) => () => firings.push(who) && (who === 'first' ? effects[kind](tools) : 'receipt');
    first.once('charge', fire('first')).catch(() => {});
    const other = instance();
    for (const pause of [10, 30_000, YEAR]) {
      await clock.advance(pause);
      const { status, value } = await clock.run(other.once('charge', fire('other')));
      assert.ok(firings.length <= 1, story);
      if (status === 'unknown') continue;
      assert.deepEqual([value, firings.length], ['receipt', 1], story);
      assert.ok(kind === 'returns' || firings[0] === 'other', story);
    }
  }
});

test('after a crash mid-effect it is unknown until a person settles it', async () => {
  const { clock, instance } = fleet({ deadlineMs: 10_000 });
  const first = instance();
  first.once('charge', () => NEVER);
  await clock.advance(10);
  first.kill();
  await clock.advance(YEAR);
  assert.deepEqual(await instance().once('charge', assert.fail), UNKNOWN);
  await instance().settle('charge', 'found in the books');
  assert.deepEqual(await instance().once('charge', assert.fail), { status: 'replayed', value: 'found in the books' });
});

test('an effect that throws may have acted: its error is the cause, and it is unknown afterwards', async () => {
  const policy = fleet({ lastResort: () => 'template' }).instance();
  const cause = new Error('socket closed');
  await assert.rejects(
    policy.once('charge', () => Promise.reject(cause)),
    { cause, retryAfterMs: undefined },
  );
  assert.deepEqual(await policy.once('charge', assert.fail), UNKNOWN);
});

test('an effect that outlasts the deadline is unknown', async () => {
  const { clock, instance } = fleet({ deadlineMs: 1000 });
  assert.deepEqual(await clock.run(instance().once('charge', () => NEVER)), UNKNOWN);
});

test('a cancel before the effect leaves it unfired, and one during it loses no result', async () => {
  const { clock, instance, sleep } = fleet();
  for (const [cancelAtMs, status] of [
    [50, 'done'],
    [150, 'replayed'],
  ]) {
    const controller = new AbortController();
    const policy = instance({ signal: controller.signal, through: (perform) => sleep(100).then(perform) });
    policy.once(status, () => sleep(100).then(() => 1)).catch(() => {});
    await clock.advance(cancelAtMs);
    controller.abort();
    await clock.advance(1000);
    assert.deepEqual(await instance().once(status, () => 1), { status, value: 1 });
  }
});

test('a last resort never passes for an effect that did not run', async () => {
  const { clock, instance } = fleet({ lastResort: () => 'template', fallbackOn: [] });
  const ended = instance().scope({ deadlineMs: 10 });
  await clock.advance(100);
  await assert.rejects(clock.run(ended.once('charge', assert.fail)), { class: 'deadline' });
});

test('with the store down nothing fires, and settle says so', async () => {
  const policy = fleet().instance({ through: down });
  await assert.rejects(policy.once('charge', assert.fail), { class: 'store' });
  await assert.rejects(policy.settle('charge', 1), /down|store/);
});

test('a full store evicts neither an unknown nor a finished effect', async () => {
  const policy = createPolicy({ store: memoryStore({ maxEntries: 4 }) });
  await assert.rejects(policy.once('unknown', down));
  await policy.once('finished', () => 1);
  for (let index = 0; index < 10; index++) {
    await policy.run(() => index, { key: `${index}` }).catch(() => {});
    await policy.once(`${index}`, () => index).catch(() => {});
  }
  assert.deepEqual(await policy.once('unknown', assert.fail), UNKNOWN);
  assert.deepEqual(await policy.once('finished', () => 'fired twice'), { status: 'replayed', value: 1 });
});

test('an effect survives a change of credentials, and is scoped by workflow', async () => {
  const { instance } = fleet();
  await instance().once('charge', () => 1);
  const rotated = instance({ targets: [{ name: 'primary', apiKey: 'new' }] });
  assert.equal((await rotated.once('charge', assert.fail)).status, 'replayed');
  assert.equal((await instance({ workflow: 'refunds' }).once('charge', () => 2)).status, 'done');
});

test('once and settle need a store and a key', async () => {
  await assert.rejects(createPolicy().once('charge', assert.fail), /needs a `store`/);
  await assert.rejects(createPolicy().settle('charge', 1), /needs a `store`/);
  await assert.rejects(fleet().instance().once('', assert.fail), /key/);
});
