import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cp, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after } from 'node:test';
import { promisify } from 'node:util';
import { root } from '../../scripts/run.js';
import { listening } from '../host/support/rig.js';

export const tool = (name) => join(root, 'node_modules/.bin', name);

/** A user's project outside the checkout, with nothing installed yet. It is removed when the tests end. */
export async function newProject() {
  const folder = await mkdtemp(join(tmpdir(), 'breakwater-project-'));
  after(() => rm(folder, { recursive: true }));
  await cp(join(import.meta.dirname, 'project'), folder, { recursive: true });
  await writeFile(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }));

  /** Gives the command's output, or fails with all of it. */
  const run = (command, args, env) =>
    promisify(execFile)(command, args, { cwd: folder, env }).catch(({ message, stdout }) =>
      assert.fail(`${message}\n${stdout}`),
    );
  // A user has none of the checkout's tools on PATH.
  const PATH = process.env.PATH.split(delimiter)
    .filter((place) => !place.startsWith(root))
    .join(delimiter);
  const install = (...args) =>
    run('npm', ['install', '--no-audit', '--no-fund', '--no-update-notifier', ...args], { ...process.env, PATH });
  // A home of its own keeps the developer's settings out of a tool. The rest stops it from calling its makers.
  const isolated = {
    PATH: process.env.PATH,
    HOME: join(folder, 'home'),
    DENO_NO_UPDATE_CHECK: '1',
    DO_NOT_TRACK: '1',
    WRANGLER_SEND_METRICS: 'false',
    WRANGLER_SEND_ERROR_REPORTS: 'false',
    WRANGLER_HIDE_BANNER: 'true',
  };
  const runIsolated = (command, ...args) => run(command, args, isolated);
  /** Runs one of the project's scripts on `targets`, and gives its result. */
  const script =
    (...command) =>
    async (targets) =>
      JSON.parse((await runIsolated(...command, JSON.stringify(targets))).stdout);
  return { folder, installed: join(folder, 'node_modules/llm-breakwater'), install, run: runIsolated, script };
}

/** Each runtime has its own words for a lost connection, so the chain meets both kinds as well as a refusal. */
export async function assertFailsOver(t, failover) {
  const faults = { reset: 'reset', cut: { type: 'cut', at: 'before_content' }, busy: 'overloaded', backup: null };
  const targets = [];
  for (const [name, fault] of Object.entries(faults)) {
    targets.push({ name, baseURL: (await listening(t, name, { fault, answerTokens: 3 })).baseURL });
  }
  assert.deepEqual(await failover(targets), {
    words: ['backup-1', 'backup-2', 'backup-3'],
    outcome: 'fallback',
    attempts: ['reset network', 'reset network', 'cut network', 'cut network', 'busy overloaded', 'backup ok'],
  });
}

/** The inlined wasm is the same as the file, which is searched as bytes. */
export async function assertNamesNoFolder(installed) {
  const folders = [root, homedir(), tmpdir(), process.env.CARGO_HOME, '.cargo/registry', '.rustup'].filter(
    (folder) => folder?.length > 1,
  );
  const files = (await readdir(installed, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
  assert.ok(files.some(({ name }) => name.endsWith('.wasm')));
  for (const { parentPath, name } of files) {
    const bytes = await readFile(join(parentPath, name));
    // A short name, such as /tmp/, turns up in base64 by chance.
    const text = bytes.toString('latin1').replace(/[\w+/]{1000,}/g, '');
    const named = folders.filter((folder) => text.includes(join(folder, '/')));
    assert.deepEqual(named, [], name);
  }
}
