import { percentile } from '../figures.js';

const WARM_UP_ROUNDS = 40;
const ROUNDS = 15;
/** Long enough for workerd's clock, which counts whole milliseconds. */
const SAMPLE_MS = 40;

/** Median microseconds a use of each way. The ways take turns, so that a busy moment hits all alike. */
export async function measure(ways) {
  const runs = Object.entries(ways).map(([name, use]) => ({ name, use, uses: 4, samples: [] }));
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    for (const run of runs) {
      await new Promise((resolve) => setTimeout(resolve));
      const began = performance.now();
      for (let left = run.uses; left > 0; left--) await run.use();
      const eachMs = Math.max(performance.now() - began, 1) / run.uses;
      if (round < WARM_UP_ROUNDS) run.uses = Math.ceil(SAMPLE_MS / eachMs);
      else run.samples.push(eachMs * 1000);
    }
  }
  return Object.fromEntries(runs.map(({ name, samples }) => [name, percentile(samples, 50)]));
}

/** A row for each case: the bare time, and what Breakwater and a peer add to it. */
export async function measureCases(cases) {
  const rows = [];
  for (const [title, ways, units] of cases) {
    const { bare, breakwater, ...peers } = await measure(ways);
    const added = (micros) => (micros - bare) / units;
    const [peer] = Object.keys(peers);
    rows.push([title, bare / units, added(breakwater), peer ?? '', peer ? added(peers[peer]) : '']);
  }
  return rows;
}
