import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fleet, INTERFACES, times } from './fleet.js';

const key = 'matter-7';
const DAY = 86_400_000;

for (const name of INTERFACES) {
  describe(`a key in ${name}`, () => {
    function setUp(options) {
      const world = fleet(options);
      const start = (policy, more) => world.ask[name](policy, { key, ...more });
      return { ...world, start, call: (policy, more) => world.clock.run(start(policy, more)) };
    }

    test('is replayed by another instance, unchanged', async () => {
      const { call, instance, sent } = setUp();
      const [first, second] = [await call(instance()), await call(instance())];
      assert.match(first.text, /primary/);
      assert.equal(second.text, first.text);
      const { id, ...report } = second.report;
      const expected = { outcome: 'replayed', servedBy: 'primary', degraded: false, complete: true };
      assert.deepEqual(report, { ...expected, attempts: [], skipped: [] });
      assert.equal(sent(), 1);
    });

    test('works within one policy that was given no store', async () => {
      const { call, instance, sent } = setUp({ store: undefined });
      const policy = instance();
      await call(policy);
      assert.equal((await call(policy)).report.outcome, 'replayed');
      assert.equal(sent(), 1);
    });

    test('makes one upstream call for 100 concurrent holders, and leaves no timer', async () => {
      const { clock, start, instance, sent } = setUp();
      const policies = await times(5, () => instance());
      const results = await clock.run(times(100, (index) => start(policies[index % 5])));
      assert.equal(sent(), 1);
      assert.equal(new Set(results.map(({ text }) => text)).size, 1);
      assert.equal(results.filter(({ report }) => report.outcome === 'replayed').length, 99);
      await clock.advance(5000);
      assert.equal(clock.pending, 0);
    });

    test('with another request is a conflict, during the call and after it', async () => {
      const { clock, start, call, instance, sent } = setUp();
      const leader = start(instance());
      await clock.advance(10);
      await assert.rejects(call(instance(), { prompt: 'other' }), { class: 'key_conflict' });
      await clock.run(leader);
      const lastResort = () => assert.fail('a template would hide the mistake');
      await assert.rejects(call(instance(), { prompt: 'other', lastResort }), { class: 'key_conflict' });
      assert.equal((await call(instance())).report.outcome, 'replayed');
      assert.equal(sent(), 1);
    });

    test('is scoped by workflow and by credential', async () => {
      const { call, instance, primary, sent } = setUp();
      await call(instance());
      await call(instance(), { workflow: 'other' });
      const { baseURL } = primary;
      await call(instance({ targets: [{ name: 'primary', baseURL, model: 'primary-model', apiKey: 'another' }] }));
      assert.equal(sent(), 3);
    });

    test('expires after replayMs, by default a day, and is then free for any request', async () => {
      for (const [replayMs, life] of [
        [undefined, DAY],
        [5000, 5000],
      ]) {
        const { clock, call, instance } = setUp({ replayMs });
        await call(instance());
        await clock.advance(life - 1000);
        assert.equal((await call(instance())).report.outcome, 'replayed');
        await clock.advance(2000);
        assert.equal((await call(instance(), { prompt: 'other' })).report.outcome, 'primary');
      }
    });

    test('replays a fallback as degraded, and only for a minute', async () => {
      const { clock, call, instance, primary } = setUp();
      primary.queue('overloaded');
      await call(instance());
      const { report } = await call(instance());
      assert.deepEqual([report.outcome, report.degraded, report.servedBy], ['replayed', true, 'backup']);
      await clock.advance(61_000);
      assert.equal((await call(instance())).report.outcome, 'primary');
    });

    test('replays a template as degraded', async () => {
      const { call, instance, primary } = setUp({ chain: ['primary'], retry: { attempts: 1 } });
      primary.queue('overloaded');
      const lastResort = () => (name.includes('fetch') ? new Response('template') : 'template');
      await call(instance(), { lastResort });
      const { text, report } = await call(instance());
      assert.deepEqual([text, report.outcome, report.degraded], ['template', 'replayed', true]);
    });

    test('is free again after a failure, also for a mended request', async () => {
      const { call, instance, primary } = setUp();
      primary.queue('invalid_request');
      await assert.rejects(call(instance()), { class: 'invalid_request' });
      assert.equal((await call(instance(), { prompt: 'mended' })).report.outcome, 'primary');
    });

    test('passes to one follower when its leader is cancelled', async () => {
      const { clock, start, instance, primary, sent } = setUp();
      primary.queue('hang');
      const controller = new AbortController();
      const leader = assert.rejects(start(instance(), { signal: controller.signal }), { name: 'AbortError' });
      await clock.advance(10);
      const followers = times(10, () => start(instance()));
      await clock.advance(500);
      controller.abort();
      const began = clock.now();
      await clock.run(Promise.all([leader, followers]));
      assert.equal(sent(), 2);
      assert.ok(clock.now() - began < 3000);
    });

    test('passes to one follower when a dead leader’s lease ends, and the lost attempt is maybeBilled', async () => {
      const { clock, start, instance, primary, sent } = setUp();
      primary.queue('hang');
      const leader = instance({ deadlineMs: 10_000 });
      start(leader);
      await clock.advance(10);
      leader.kill();
      const followers = times(10, () => start(instance()));
      await clock.advance(10_500);
      assert.equal(sent(), 1, 'the lease outlasts the deadline');
      const [heir, ...others] = (await clock.run(followers)).filter(({ report }) => report.outcome !== 'replayed');
      assert.deepEqual([sent(), others], [2, []]);
      const attempts = heir.report.attempts.map(({ number, target, maybeBilled }) => [number, target, maybeBilled]);
      assert.deepEqual(attempts, [
        [0, 'primary', true],
        [1, 'primary', false],
      ]);
    });

    test('holds a follower no longer than its own deadline', async () => {
      const { clock, start, call, instance, primary, sent } = setUp();
      primary.queue('hang');
      start(instance());
      await clock.advance(10);
      const began = clock.now();
      await assert.rejects(call(instance(), { deadlineMs: 3000 }), { class: 'deadline' });
      assert.ok(clock.now() - began <= 3000);
      assert.equal(sent(), 1);
    });

    for (const staleMs of [undefined, 60_000]) {
      test(`waits for two store round trips, and a replay for one${staleMs ? ', with staleMs too' : ''}`, async () => {
        const { clock, call, instance, primary, sleep, ledger } = setUp({ staleMs });
        primary.set({ firstTokenMs: 0, tokenMs: 0 });
        const through = (perform) => sleep(1000).then(perform);
        for (const trips of [2, 1]) {
          const began = clock.now();
          await call(instance({ through }));
          assert.equal(Math.round((clock.now() - began) / 1000), trips);
        }
        assert.equal(ledger().filter(({ key }) => key.startsWith('key:')).length, 3);
      });
    }

    test('puts no key, credential or prompt in the store', async () => {
      const { clock, call, instance, primary, operations } = setUp({ staleMs: 60_000 });
      primary.queue('quota');
      await call(instance(), { prompt: 'privileged' });
      await clock.advance(61_000);
      await call(instance(), { prompt: 'privileged' });
      assert.deepEqual(new Set(operations.map(({ key }) => key.split(':')[0])), new Set(['key', 'stale', 'health']));
      assert.doesNotMatch(JSON.stringify(operations), /secret-|privileged|matter-7/);
    });
  });
}
