// Runs the page, the Worker (on workerd) and two fake providers, all on this machine.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { convertV4MiniflareOptions, Miniflare } from 'miniflare';
import { fakeChatProvider } from './providers.ts';
import type { Env } from './worker.ts';

const here = import.meta.dirname;
const [site, worker] = [join(here, 'dist/site'), join(here, 'dist/worker')];

export async function bundle(): Promise<void> {
  const shared = { absWorkingDir: here, bundle: true, format: 'esm' } as const;
  await build({ ...shared, entryPoints: ['page.ts', 'page.css'], outdir: site, minify: true });
  copyFileSync(join(here, 'index.html'), join(site, 'index.html'));
  const wasm = { conditions: ['workerd'], loader: { '.wasm': 'copy' as const }, assetNames: '[name]' };
  await build({ ...shared, ...wasm, entryPoints: ['worker.ts'], outdir: worker });
}

export async function serve() {
  const claude = fakeChatProvider('claude', { cuts: true });
  const gpt = fakeChatProvider('gpt', { cuts: false });
  const [anthropic, openai] = await Promise.all([claude.listen(), gpt.listen()]);
  const bindings = {
    ANTHROPIC_BASE_URL: anthropic.baseURL,
    ANTHROPIC_API_KEY: 'key-for-claude',
    OPENAI_BASE_URL: openai.baseURL,
    OPENAI_API_KEY: 'key-for-gpt',
  } satisfies Env;
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: '127.0.0.1',
      cf: false,
      compatibilityDate: '2026-12-01',
      modulesRoot: worker,
      modules: [
        { type: 'ESModule', path: join(worker, 'worker.js') },
        { type: 'CompiledWasm', path: join(worker, 'core_bg.wasm') },
      ],
      assets: { directory: site, routerConfig: { has_user_worker: true } },
      bindings,
    }),
  );
  const { origin } = await miniflare.ready;
  return { origin, claude, gpt, close: () => Promise.all([miniflare.dispose(), anthropic.close(), openai.close()]) };
}

if (import.meta.main) {
  await bundle();
  console.log(`The chat is at ${(await serve()).origin}. Ctrl+C stops it.`);
}
