import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { fakeProvider, virtualClock } from 'llm-breakwater/testing';
import { root } from '../../scripts/run.js';
import { codeOf } from '../../www/src/setup/code.ts';
import { STORIES } from '../../www/src/setup/stories.ts';
import { queryOf, setupOf } from '../../www/src/setup/url.ts';
import { threeFixedRetries } from '../../www/src/sim/baseline.ts';
import { KEPT } from '../../www/src/sim/kept.ts';
import { Simulation } from '../../www/src/sim/simulation.ts';

async function play(query, ms) {
  const simulation = new Simulation(setupOf(query));
  await simulation.clock.advance(ms ?? simulation.story.durationMs);
  return simulation;
}

test('at 50 calls a second, all that a run keeps fills up to its bound and stays there', async () => {
  const run = await play('?story=sandbox&rps=50&primary=overloaded&breaker.openMs=50', 150_000);
  assert.ok(run.breakwater.calls > 7000);
  assert.equal(run.breakers.primary.length, KEPT.changes);
  for (const traces of Object.values(run.traces)) assert.equal(traces.length, KEPT.traces);
  for (const { samples, providers } of [run.breakwater, run.baseline]) {
    assert.equal(samples.length, KEPT.samples);
    assert.equal(providers.fakes.primary.requests.length, 0);
  }
  assert.equal(run.policy.stats().liveCalls, run.breakwater.live);
  // A live call has at most a timer of its own and one of its provider's. The run has two more.
  assert.ok(run.clock.pending <= 2 * (run.breakwater.live + run.baseline.live) + 2);
});

test('calls that hang under a long deadline do not pile up without end', async () => {
  const run = await play('?story=sandbox&rps=50&primary=hang&deadlineMs=', 60_000);
  assert.equal(run.baseline.live, KEPT.liveCalls);
});

test('every story fits in the samples that are kept', () => {
  for (const { durationMs, sampleMs } of Object.values(STORIES)) assert.ok(durationMs / sampleMs <= KEPT.samples);
});

test('with healthy providers both clients get the same traffic, latency and bill', async () => {
  const { breakwater, baseline } = await play('?story=sandbox', 30_000);
  assert.ok(breakwater.calls > 150);
  assert.deepEqual(breakwater.samples, baseline.samples);
});

test('the herd comes back in three spikes without jitter, and in none with it', async () => {
  const { breakwater, baseline } = await play('?story=herd');
  const spikes = ({ samples }) => samples.filter((sample) => sample.primaryCallsPerSecond > 200).length;
  assert.deepEqual([spikes(breakwater), spikes(baseline)], [1, 4]);
});

test('in the rate-limit story the primary serves its allowance, with its breaker closed', async () => {
  const { breakwater, breakers } = await play('?story=limit', 180_000);
  assert.equal(breakers.primary.length, 1);
  // 180 saved up, and three minutes of 180.
  assert.ok(breakwater.results.primary > 720 * 0.9, `it served ${breakwater.results.primary}`);
});

test('the baseline tries four times, a second apart', async () => {
  const clock = virtualClock(0);
  const fake = fakeProvider({ clock, fault: 529 });
  assert.equal(await clock.run(threeFixedRetries(fake.fetch, { method: 'POST', body: '{}' }, clock, 10_000)), false);
  assert.deepEqual(
    fake.requests.map(({ at }) => at),
    [0, 1000, 2000, 3000],
  );
});

test('a set-up comes back from its URL as it was', () => {
  const query = '?story=herd&seed=12&rps=50&speed=60&backup=cut&deadlineMs=&retry.attempts=3&fallback=';
  assert.equal(queryOf(setupOf(query)), query);
});

test("letter case, spaces and a mailer's parameters do not change a link", () => {
  assert.deepEqual(setupOf('?story=Herd+&primary=HANG&utm_source=x'), setupOf('?story=herd&primary=hang'));
});

test('a damaged link is refused with its cause', () => {
  const causes = {
    '?story=constructor': /story must be one of basics, .* but is “constructor”/,
    '?rps=5000': /rps must be a whole number from 1 to 50/,
    '?seed=': /seed must be a whole number/,
    '?speed=%E0%A4': /speed must be one of 1, /,
    '?backup=__proto__': /backup must be one of healthy, /,
    '?hedge=maybe': /hedge must be one of on, off/,
    '?retry.attempts=-1': /retry\.attempts.*-1/,
    '?deadlineMs=soon': /deadlineMs.*soon/,
    [`?x=${'y'.repeat(3000)}`]: /longer than 2000 characters/,
  };
  for (const [query, message] of Object.entries(causes)) assert.throws(() => setupOf(query), { message });
});

test('the copied code runs as it is', () => {
  const code = codeOf(setupOf('?deadlineMs=20,000&hedge=off&fallback=off').policy);
  assert.match(
    code,
    /deadlineMs: 20000,\n {2}breaker: \{ failures: 5, openMs: 6000 \},\n {2}hedge: false,\n {2}chain:/,
  );
  const env = { PRIMARY_URL: 'https://a.test', PRIMARY_KEY: 'a', BACKUP_URL: 'https://b.test', BACKUP_KEY: 'b' };
  const input = `${code}console.log(Object.keys(policy.stats().targets).join());`;
  const output = execFileSync(process.execPath, ['--input-type=module'], { cwd: root, env, input, encoding: 'utf8' });
  assert.equal(output, 'primary,backup\n');
});
