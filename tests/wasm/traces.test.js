import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { root } from '../../scripts/run.js';

async function traces(...selection) {
  const args = ['test', '--locked', ...selection, '--test=traces', '--', '--nocapture'];
  const { stdout } = await promisify(execFile)('cargo', args, { cwd: root });
  return stdout.match(/trace \d+: .*/g);
}

test('the same seeds give the same actions natively and in wasm', async () => {
  // These are the selections of `npm test`, so that nothing is compiled twice.
  const native = await traces('--workspace');
  const wasm = await traces('-p', 'llm-breakwater-bindings', '-p', 'rust-host', '--target=wasm32-unknown-unknown');
  assert.equal(native.length, 300);
  assert.deepEqual(wasm, native);
});
