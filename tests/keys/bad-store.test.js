import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fleet, INTERFACES, isHealth, NEVER } from './fleet.js';

const key = 'k';
const outage = new Error('the store is down');
const down = () => Promise.reject(outage);

/** Lets `fault` handle the nth operation on the ledger, counting from 1. */
function onOperation(nth, fault) {
  let count = 0;
  return (perform, { key }) => (!isHealth(key) && ++count === nth ? fault(perform) : perform());
}

for (const name of INTERFACES) {
  for (const [state, through] of Object.entries({ down, silent: () => NEVER })) {
    test(`with the store ${state}, a keyed ${name} fails before sending, and one without a key works`, async () => {
      const { clock, instance, ask, sent } = fleet();
      const policy = instance({ through });
      const began = clock.now();
      await assert.rejects(clock.run(ask[name](policy, { key, lastResort: assert.fail })), { class: 'store' });
      assert.ok(clock.now() - began <= 5000);
      assert.equal(sent(), 0);
      assert.equal((await clock.run(ask[name](policy))).report.outcome, 'primary');
    });
  }

  test(`${name} acts on no damaged record, and leaves it as it is`, async () => {
    const { clock, instance, ask, store, ledger, sent } = fleet({ key });
    await clock.run(ask[name](instance()));
    const { key: storeKey, entry } = ledger().at(-1);
    const record = JSON.parse(entry.value);
    const changes = [{ v: 2 }, { stage: 'other' }, { until: 'soon' }, { degraded: 1 }];
    const values = ['{"cut', '', '42', '[]', '"text"'].map((value) => ({ value }));
    const changed = [...changes, ...values].map((change) => JSON.stringify({ ...record, ...change }));
    for (const value of ['', 'null', '{}', '<html>', entry.value.slice(0, -9), ...changed]) {
      await store.set(storeKey, { ...entry, value });
      await assert.rejects(clock.run(ask[name](instance())), { class: 'store' }, value);
      assert.equal(await store.get(storeKey), value);
    }
    assert.equal(sent(), 1);
  });
}

test('a store failure names its cause, and may be tried again', async () => {
  const error = await fleet()
    .instance({ through: down })
    .run(assert.fail, { key })
    .catch((thrown) => thrown);
  assert.equal(error.cause, outage);
  assert.ok(error.retryAfterMs > 0);
});

test('a claim that lands late, or whose reply is lost, does not block the key', async () => {
  for (const late of [true, false]) {
    const { clock, instance, ask, sleep } = fleet({ key });
    const through = onOperation(1, (perform) => (late ? sleep(8000).then(perform) : perform().then(down)));
    await assert.rejects(clock.run(ask.run(instance({ through }))), { class: 'store' });
    await clock.advance(4000);
    assert.equal((await clock.run(ask.run(instance(), { deadlineMs: 1000 }))).report.outcome, 'primary');
  }
});

test('a failed write of the answer is tried again', async () => {
  for (const fault of [down, (perform) => perform().then(down)]) {
    const { clock, instance, ask } = fleet({ key });
    await clock.run(ask.run(instance({ through: onOperation(2, fault) })));
    assert.equal((await clock.run(ask.run(instance()))).report.outcome, 'replayed');
  }
});

test('a store that is down for a second as the answer comes does not cost a second bill', async () => {
  const { clock, instance, ask, sent } = fleet({ key });
  const through = (perform) => (clock.now() - began > 50 && clock.now() - began < 1200 ? down() : perform());
  const began = clock.now();
  await clock.run(ask.run(instance({ through })));
  await clock.advance(2000);
  await clock.run(ask.run(instance(), { deadlineMs: 1_000_000 }));
  assert.equal(sent(), 1);
});

test('a paid answer is handed over even if the store never takes it', async () => {
  const { clock, instance, ask } = fleet({ key });
  const { report } = await clock.run(ask.run(instance({ through: onOperation(2, () => NEVER) })));
  assert.equal(report.outcome, 'primary');
});

test('a leader that wakes after its lease does not overwrite its heir’s answer', async () => {
  const { clock, instance, sleep } = fleet({ key });
  const through = onOperation(2, (perform) => sleep(20_000).then(perform));
  await clock.run(instance({ through, deadlineMs: 1000 }).run(() => 'late'));
  assert.equal((await clock.run(instance().run(() => 'heir'))).value, 'heir');
  await clock.advance(30_000);
  assert.equal((await instance().run(assert.fail)).value, 'heir');
});
