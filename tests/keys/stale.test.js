import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fleet, INTERFACES, NEVER } from './fleet.js';

/** One good answer has been given, and both providers have failed since. */
async function afterOneAnswer(name, options) {
  const world = fleet({ staleMs: 600_000, ...options });
  const call = (more, policy = world.instance()) => world.clock.run(world.ask[name](policy, more));
  const good = await call();
  for (const provider of [world.primary, world.backup]) provider.set({ fault: 'overloaded' });
  return { ...world, call, good };
}

for (const name of INTERFACES) {
  test(`${name} serves the last good answer, flagged, ahead of the last resort`, async () => {
    const { call, good } = await afterOneAnswer(name);
    const { text, report } = await call({ lastResort: assert.fail });
    assert.equal(text, good.text);
    assert.deepEqual([report.outcome, report.degraded, report.servedBy], ['stale', true, 'primary']);
    assert.ok(report.attempts.length >= 2);
  });

  test(`${name} serves none to another request, workflow or credential, or past staleMs`, async () => {
    const { call, clock, instance, primary } = await afterOneAnswer(name, { retry: { attempts: 1 } });
    const failure = { class: 'overloaded' };
    await assert.rejects(call({ prompt: 'other' }), failure);
    await assert.rejects(call({ workflow: 'other' }), failure);
    const targets = [{ name: 'primary', baseURL: primary.baseURL, apiKey: 'another' }];
    await assert.rejects(call({}, instance({ targets })), failure);
    await clock.advance(10_000);
    await assert.rejects(call({ staleMs: 5000 }), failure);
  });
}

test('a stale answer does not hide a bad request, nor stand in during a backoff', async () => {
  const { call, primary } = await afterOneAnswer('run', { chain: ['primary'] });
  primary.set({ fault: undefined });
  primary.queue('invalid_request', 'overloaded');
  await assert.rejects(call(), { class: 'invalid_request' });
  assert.equal((await call()).report.outcome, 'retried');
});

test('a fallback’s answer does not replace the last good one', async () => {
  const { call, backup, good } = await afterOneAnswer('run');
  backup.queue(null);
  assert.equal((await call()).report.outcome, 'fallback');
  assert.equal((await call()).text, good.text);
});

test('a stale answer does not spend the key', async () => {
  const { call, clock, primary } = await afterOneAnswer('run');
  assert.equal((await call({ key: 'k' })).report.outcome, 'stale');
  primary.set({ fault: undefined });
  await clock.advance(61_000);
  assert.equal((await call({ key: 'k' })).report.outcome, 'primary');
});

test('with the store down or silent, answers still come, and the last resort within the deadline', async () => {
  for (const through of [() => Promise.reject(new Error('down')), () => NEVER]) {
    const { instance, ask, primary, backup, clock } = fleet({ staleMs: 1000, deadlineMs: 4000 });
    const policy = instance({ through });
    const began = clock.now();
    assert.equal((await clock.run(ask.run(policy))).report.outcome, 'primary');
    assert.ok(clock.now() - began < 1000, 'a good answer does not wait for its stale copy');
    for (const provider of [primary, backup]) provider.set({ fault: 'hang' });
    const failedAt = clock.now();
    assert.equal((await clock.run(ask.run(policy, { lastResort: () => 'template' }))).text, 'template');
    assert.ok(clock.now() - failedAt <= 4000);
  }
});

test('staleMs without a request throws in run and stream', async () => {
  const policy = fleet({ staleMs: 1000 }).instance();
  await assert.rejects(policy.run(assert.fail), /staleMs needs the `request`/);
  assert.throws(() => policy.stream(assert.fail), /staleMs needs the `request`/);
});
