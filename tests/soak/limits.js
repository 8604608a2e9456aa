import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

const [HEAP_MIB, WASM_MIB] = [384, 256];
/** V8 has no cap on array buffers, so the process's peak is checked afterwards. */
const RESIDENT_MIB = 768;
const PAGES_PER_MIB = 16;

/** Tries one side of a limit under the memory caps, and gives `{ residentBytes, wasmBytes }` at their peaks. */
export async function tryLimit(limit, side) {
  const caps = [`--max-old-space-size=${HEAP_MIB}`, `--wasm-max-mem-pages=${WASM_MIB * PAGES_PER_MIB}`];
  const command = [...caps, join(import.meta.dirname, 'limit-case.js'), limit, side];
  const peaks = JSON.parse((await promisify(execFile)(process.execPath, command)).stdout);
  assert.ok(peaks.residentBytes < RESIDENT_MIB * 2 ** 20, `the process took ${peaks.residentBytes} bytes`);
  return peaks;
}
