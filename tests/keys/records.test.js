// records-v1.json is frozen. Deployed stores hold such records, under such keys: a change that fails here would lose them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fleet, INTERFACES } from './fleet.js';
import records from './records-v1.json' with { type: 'json' };

async function holding(name) {
  const world = fleet();
  const { key, value } = records[name];
  await world.store.set(key, { value, evict: 'never' });
  return { ...world, call: (how, options) => world.clock.run(world.ask[how](world.instance(), options)) };
}

for (const name of INTERFACES) {
  test(`a version 1 answer is replayed in ${name}`, async () => {
    const { text, report } = await (await holding(`answer in ${name}`)).call(name, { key: 'k' });
    assert.match(text, /Frozen\./);
    assert.deepEqual([report.outcome, report.servedBy], ['replayed', 'primary']);
  });
}

test('a version 1 claim is waited out, and reported as maybe billed', async () => {
  const { clock, call } = await holding('claim');
  const began = clock.now();
  const { report } = await call('run', { key: 'k' });
  assert.ok(clock.now() - began > 10_000);
  assert.equal(report.attempts[0].maybeBilled, true);
});

test('a version 1 stale answer is served', async () => {
  const { primary, call } = await holding('stale answer');
  primary.set({ fault: 'overloaded' });
  assert.equal((await call('run', { staleMs: 600_000, chain: ['primary'] })).text, 'Frozen.');
});

test('version 1 effects do not fire again', async () => {
  for (const [name, result] of [
    ['finished effect', { status: 'replayed', value: { receipt: 7 } }],
    ['unfinished effect', { status: 'unknown', value: undefined }],
  ]) {
    const { clock, instance } = await holding(name);
    assert.deepEqual(await clock.run(instance().once('k', assert.fail)), result);
  }
});

test('a version 1 health snapshot opens the breaker', async () => {
  const { clock, instance, ask } = await holding('health');
  const policy = instance({ seed: 99 });
  await clock.run(ask.run(policy));
  const { breaker, reason } = policy.stats().targets.primary;
  assert.deepEqual([breaker, reason], ['open', 'shared']);
});
