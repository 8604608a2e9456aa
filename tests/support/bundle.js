import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/**
 * Bundles `entry`, a path or a file URL, in memory. `llm-breakwater` resolves through the package's own exports.
 * Gives `[{ name, contents }]`: `main.js`, then any `.wasm` files that it imports.
 */
export async function bundle(entry, options) {
  const { outputFiles } = await build({
    entryPoints: { main: entry instanceof URL ? fileURLToPath(entry) : entry },
    bundle: true,
    format: 'esm',
    platform: 'browser',
    outdir: join(import.meta.dirname, 'dist'),
    write: false,
    logLevel: 'silent',
    ...options,
  });
  return outputFiles
    .map(({ path, contents }) => ({ name: basename(path), contents }))
    .sort((a, b) => (b.name === 'main.js') - (a.name === 'main.js'));
}
