import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { startWorker } from '../../tests/support/worker.js';
import { percentile, printTable } from '../figures.js';

const STARTS = 9;
const ENTRY = new URL('./cold-worker.js', import.meta.url);
const BUNDLES = {
  'llm-breakwater, wasm inlined': "export { createPolicy } from 'llm-breakwater'",
  cockatiel: "export * from 'cockatiel'",
  'opossum and p-retry': "export { default } from 'opossum'; export { default as pRetry } from 'p-retry'",
  'ai-retry, without ai': "export * from 'ai-retry/language-model'",
  openai: "export { default } from 'openai'",
};

const COLD_STARTS = {
  async workerd() {
    const worker = await startWorker(ENTRY);
    return worker
      .fetch('/')
      .then((response) => response.json())
      .finally(worker.close);
  },
  node() {
    const script = `import worker from '${ENTRY}'; console.log(await (await worker.fetch()).text())`;
    return Number(execFileSync(process.execPath, ['--input-type=module', '--eval', script]));
  },
};

async function gzippedKb(contents) {
  const external = ['ai', '@ai-sdk/*', 'zod', '@opentelemetry/api'];
  const options = { bundle: true, minify: true, write: false, format: 'esm', platform: 'node', external };
  const { outputFiles } = await build({ stdin: { contents, resolveDir: import.meta.dirname }, ...options });
  return gzipSync(outputFiles[0].contents, { level: 9 }).length / 1000;
}

export async function start() {
  const starts = [];
  for (const [runtime, coldStart] of Object.entries(COLD_STARTS)) {
    const times = [];
    while (times.length < STARTS) times.push(await coldStart());
    starts.push([runtime, percentile(times, 50)]);
  }
  printTable('From the import to the end of a first fetch', ['', 'ms'], starts);
  const bundles = Object.entries(BUNDLES).map(async ([name, contents]) => [name, await gzippedKb(contents)]);
  printTable('Minified and gzipped', ['', 'kB'], await Promise.all(bundles));
}
