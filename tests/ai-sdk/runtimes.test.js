import assert from 'node:assert/strict';
import { test } from 'node:test';
import { build } from 'esbuild';
import { launchBrowser, servePage } from '../support/browser.js';
import { startWorker } from '../support/worker.js';
import { wholeAnswer } from './rig.js';

const entry = new URL('everywhere.js', import.meta.url);
const whole = wholeAnswer('b');
const each = [whole, 'PolicyError', whole];
const expected = { error_event: each, stall: each, cut: each, quiet_end: each, whole };

test('on workerd, each fault ends in one whole answer or an error', async (t) => {
  const worker = await startWorker(entry);
  t.after(worker.close);
  assert.deepEqual(await (await worker.fetch('/')).json(), expected);
});

test('in Chromium, each fault ends in one whole answer or an error', async (t) => {
  const [site, browser] = await Promise.all([servePage(entry), launchBrowser()]);
  t.after(() => Promise.all([browser.close(), site.close()]));
  const page = await browser.newPage();
  await page.goto(site.origin);
  assert.deepEqual(await page.evaluate(() => globalThis.observe()), expected);
});

test('the entry point loads neither the AI SDK nor the wasm', async () => {
  const stdin = { contents: "export * from 'llm-breakwater/ai-sdk'", resolveDir: import.meta.dirname };
  const { metafile } = await build({ stdin, bundle: true, format: 'esm', write: false, metafile: true });
  const inputs = Object.keys(metafile.inputs);
  assert.ok(inputs.some((path) => path.endsWith('ai-sdk/index.js')));
  assert.deepEqual(
    inputs.filter((path) => /node_modules|inline\.js|\.wasm$/.test(path)),
    [],
  );
});
