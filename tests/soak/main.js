// The full soak, and then each limit. `node tests/soak/main.js workerd limits` runs only those parts.
import assert from 'node:assert/strict';
import { LIMITS } from './limit-cases.js';
import { tryLimit } from './limits.js';
import { RUNTIMES } from './runtimes.js';
import { soak } from './soak.js';

const [ROUNDS, REQUESTS] = [5, 10_000];
/** From the second round to the last, that is 35 bytes a request. The first round warms the compiler up. */
const ALLOWED_GROWTH = 2 ** 20;

const mib = (bytes) => (bytes / 2 ** 20).toFixed(2);
const wanted = (part) => process.argv.length === 2 || process.argv.includes(part);

for (const runtime of Object.keys(RUNTIMES).filter(wanted)) {
  console.log(`${runtime}: ${ROUNDS} rounds of ${REQUESTS} requests`);
  const { memory, ...counts } = await soak(runtime, { rounds: ROUNDS, requests: REQUESTS });
  console.log(counts);
  for (const kind of ['heapBytes', 'wasmBytes']) {
    console.log(`${kind} after each round, in MiB: ${memory.map((round) => mib(round[kind])).join(', ')}`);
    assert.ok(memory.at(-1)[kind] - memory[1][kind] < ALLOWED_GROWTH, `${kind} grew`);
  }
}

for (const [limit, sides] of wanted('limits') ? Object.entries(LIMITS) : []) {
  for (const [side, [tried]] of Object.entries(sides)) {
    const { residentBytes, wasmBytes } = await tryLimit(limit, side);
    console.log(`${limit}, ${tried}: the process peaked at ${mib(residentBytes)} MiB, the wasm at ${mib(wasmBytes)}`);
  }
}
