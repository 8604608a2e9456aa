import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify, stripVTControlCharacters } from 'node:util';
import { client, until } from './app.js';

const root = join(import.meta.dirname, '../..');
const cwd = join(root, 'examples/contract-review');
const scratch = await mkdtemp(join(tmpdir(), 'breakwater-wrangler-'));
after(() => rm(scratch, { recursive: true }));

// The banner is what checks for updates. A home of its own keeps the developer's login out of it.
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  WRANGLER_SEND_METRICS: 'false',
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_HIDE_BANNER: 'true',
};

test('wrangler deploy --dry-run bundles the Worker with its wasm', async () => {
  const outdir = join(scratch, 'out');
  const wrangler = join(root, 'node_modules/wrangler/bin/wrangler.js');
  const command = [wrangler, 'deploy', '--dry-run', '--outdir', outdir];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command, { cwd, env });
  assert.match(stdout, /env\.REVIEWS/);
  assert.doesNotMatch(stderr, /warning/i);
  assert.ok((await readdir(outdir)).some((name) => name.endsWith('.wasm')));
});

test('dev.js serves the Worker on the fake providers', async (t) => {
  const flags = ['--ip', '127.0.0.1', '--port', '0', '--inspector-port', '0', '--persist-to', join(scratch, 'state')];
  const dev = spawn(process.execPath, ['dev.js', ...flags], { cwd, env });
  const exited = once(dev, 'exit');
  t.after(() => dev.kill() && exited);
  let output = '';
  for (const stream of [dev.stdout, dev.stderr]) stream.on('data', (text) => (output += text));
  const origin = () => stripVTControlCharacters(output).match(/Ready on (\S+)/)?.[1];
  await until(t, () => assert.ok(origin() || dev.exitCode !== null, output));
  assert.ok(origin(), output);

  const app = client(origin);
  const document = await app.upload('m1', 'Confidential.');
  await until(t, async () => assert.equal((await app.review(document)).status, 'done'));
});
