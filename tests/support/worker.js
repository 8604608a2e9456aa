import { join } from 'node:path';
import { convertV4MiniflareOptions, Miniflare } from 'miniflare';
import { bundle } from './bundle.js';

/**
 * Starts the Worker in `entry` on real workerd, on loopback.
 *
 * `durableObjects` maps bindings to SQLite classes, and `persist` is a folder that keeps their data over restarts.
 * Other options (`bindings`, `queueProducers`, `compatibilityFlags`, …) go to Miniflare, in its version 4 form.
 */
export async function startWorker(entry, { durableObjects = {}, persist, ...options } = {}) {
  const files = await bundle(entry, {
    conditions: ['workerd', 'worker'],
    loader: { '.wasm': 'copy' },
    external: ['cloudflare:*', 'node:*'],
  });
  const modules = files.map(({ name, contents }) => ({
    type: name.endsWith('.wasm') ? 'CompiledWasm' : 'ESModule',
    path: join(import.meta.dirname, name),
    contents: name.endsWith('.wasm') ? contents : new TextDecoder().decode(contents),
  }));
  const classes = Object.entries(durableObjects).map(([name, className]) => [name, { className, useSQLite: true }]);
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      name: 'worker',
      cf: false,
      host: '127.0.0.1',
      compatibilityDate: '2026-12-01',
      modulesRoot: import.meta.dirname,
      modules,
      durableObjects: Object.fromEntries(classes),
      resourcePersistencePath: persist,
      ...options,
    }),
  );
  const { origin } = await miniflare.ready.catch(async (error) => {
    await miniflare.dispose().catch(() => {});
    throw error;
  });
  return { origin, miniflare, fetch: (path, init) => fetch(origin + path, init), close: () => miniflare.dispose() };
}
