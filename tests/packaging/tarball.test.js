import assert from 'node:assert/strict';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { build, preview } from 'vite';
import webpack from 'webpack';
import { root } from '../../scripts/run.js';
import { launchBrowser } from '../support/browser.js';
import { startWorker } from '../support/worker.js';
import { assertFailsOver, assertNamesNoFolder, newProject, tool } from './install.js';

const { folder, installed, install, run, script } = await newProject();
const { stdout } = await run(process.execPath, join(root, 'scripts/tarball.js'), folder);
const tarball = join(folder, stdout.trim());
const installation = await install('--offline', tarball);
const browser = await launchBrowser();
after(() => browser.close());

test('it installs with no script to approve, and brings no dependency', async () => {
  assert.doesNotMatch(installation.stderr, /script/i);
  const { scripts, dependencies, optionalDependencies } = JSON.parse(await readFile(join(installed, 'package.json')));
  assert.deepEqual([scripts, dependencies, optionalDependencies], [undefined, undefined, undefined]);
  const packages = (await readdir(join(folder, 'node_modules'))).filter((name) => !name.startsWith('.'));
  assert.deepEqual(packages, ['llm-breakwater']);
});

test('no file in it names a folder of the machine that built it', () => assertNamesNoFolder(installed));

test('the lockfile names no registry', async () => {
  const { packages } = JSON.parse(await readFile(join(root, 'package-lock.json')));
  assert.deepEqual(
    Object.keys(packages).filter((name) => packages[name].resolved),
    [],
  );
});

test('publint finds nothing', async () => {
  assert.match((await run(tool('publint'), tarball, '--strict')).stdout, /All good/);
});

test('are-the-types-wrong finds nothing for an ES module', async () => {
  const flags = ['--profile=esm-only', '--exclude-entrypoints=core.wasm', '--no-definitely-typed', '--format=ascii'];
  assert.match((await run(tool('attw'), tarball, ...flags)).stdout, /bundler: 🟢/);
});

test('its declarations check, from import and from require, with no other package', async () => {
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--skipLibCheck', 'false', '--target', 'es2022'];
  assert.equal((await run(tool('tsc'), ...flags, 'typed.mts', 'typed.cts')).stdout, '');
});

for (const [runtime, ...command] of [
  ['Node, by import', process.execPath, 'import.js'],
  ['Node, by require', process.execPath, 'require.cjs'],
  ['Bun, by import', tool('bun'), '--no-install', 'import.js'],
  ['Bun, by require', tool('bun'), '--no-install', 'require.cjs'],
  ['Deno', tool('deno'), 'run', '--cached-only', '--allow-net=127.0.0.1', 'import.js'],
]) {
  test(`it fails over in ${runtime}`, (t) => assertFailsOver(t, script(...command)));
}

test("it fails over on workerd, in wrangler's bundle", async (t) => {
  const flags = ['--dry-run', '--name=app', '--compatibility-date=2026-12-01', '--outdir=wrangled'];
  assert.doesNotMatch((await run(tool('wrangler'), 'deploy', 'worker.js', ...flags)).stderr, /warning/i);
  const worker = await startWorker(join(folder, 'wrangled/worker.js'));
  t.after(worker.close);
  const ask = (targets) => worker.fetch('/', { method: 'POST', body: JSON.stringify(targets) });
  await assertFailsOver(t, async (targets) => (await ask(targets)).json());
});

const pageOf = (source) => `<!doctype html><script type="module" src="${source}"></script>`;
const bundlers = {
  async Vite(entry, outDir) {
    await writeFile(join(folder, 'index.html'), pageOf(entry));
    await build({ root: folder, logLevel: 'warn', build: { outDir } });
  },
  async webpack(entry, path) {
    const stats = await promisify(webpack)({ mode: 'production', context: folder, entry, output: { path } });
    assert.deepEqual(stats.compilation.errors, []);
    await writeFile(join(path, 'index.html'), pageOf('main.js'));
  },
};

for (const [name, bundle] of Object.entries(bundlers)) {
  for (const [entry, wasmFiles] of Object.entries({ './page.js': 0, './slim-page.js': 1 })) {
    test(`it fails over in Chromium, in ${name}'s bundle of ${entry}`, async (t) => {
      const outDir = join(folder, 'built', name, entry);
      await bundle(entry, outDir);
      const files = await readdir(outDir, { recursive: true });
      assert.equal(files.filter((file) => file.endsWith('.wasm')).length, wasmFiles);

      const server = await preview({ root: folder, build: { outDir }, preview: { host: '127.0.0.1', port: 0 } });
      t.after(() => server.close());
      const page = await browser.newPage();
      await page.goto(server.resolvedUrls.local[0]);
      await assertFailsOver(t, (targets) => page.evaluate((targets) => globalThis.failover(targets), targets));
    });
  }
}
