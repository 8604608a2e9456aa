import { setTimeout as sleep } from 'node:timers/promises';
import { policyOver, TARGETS } from '../canned.js';
import { measure } from '../cost/measure.js';
import { printTable } from '../figures.js';

const never = () => new Promise(() => {});
const succeed = async () => 1;

/** A policy with `count` calls that stay where they are. `busy` has one slot, so its other calls wait in line. */
function crowded(count, chain) {
  const policy = policyOver(undefined, {
    targets: [...TARGETS, { name: 'busy', maxConcurrent: 1 }],
    retry: { maxWaitMs: 500_000 },
  });
  const callers = Array.from({ length: count }, () => new AbortController());
  for (const { signal } of callers) policy.run(never, { chain, signal }).catch(() => {});
  const joinAndLeave = () => {
    const controller = new AbortController();
    const call = policy.run(never, { chain, signal: controller.signal });
    controller.abort(0);
    return call.catch(() => {});
  };
  return { call: () => policy.run(succeed), joinAndLeave, end: () => callers.map((caller) => caller.abort(0)) };
}

export async function crowds() {
  const rows = [];
  for (const [state, chain] of [
    ['in flight', ['primary']],
    ['waiting', ['busy']],
  ]) {
    const [few, many] = [crowded(10, chain), crowded(10_000, chain)];
    for (const [title, use] of [
      ['a call that succeeds', 'call'],
      ['one more that joins and leaves', 'joinAndLeave'],
    ])
      rows.push([`${title}, others ${state}`, ...Object.values(await measure({ few: few[use], many: many[use] }))]);
    const idle = process.cpuUsage();
    await sleep(10_000);
    rows.push([`one second of a call ${state}`, undefined, process.cpuUsage(idle).user / 10 / 10_010]);
    for (const crowd of [few, many]) crowd.end();
  }
  printTable('Microseconds among other calls', ['', '10 others', '10,000 others'], rows);
}
