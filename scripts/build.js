// Builds pkg/dist: the wasm, its glue and types, and the TypeScript hosts.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { buildSync } from 'esbuild';

const WASM = 'wasm32-unknown-unknown';
const root = resolve(import.meta.dirname, '..');
const target = resolve(root, process.env.CARGO_TARGET_DIR ?? 'target');
const generated = join(root, 'pkg/src/generated');
const dist = join(root, 'pkg/dist');

function run(command, args, env) {
  const PATH = join(root, 'node_modules/.bin') + delimiter + process.env.PATH;
  execFileSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], env: { ...process.env, PATH, ...env } });
}

const xtask = (...args) => run('cargo', ['run', '--quiet', '--locked', '--package=xtask', '--', ...args]);

function compileWasm() {
  // Panic locations name source files, and must not name this machine's folders.
  const { packages } = JSON.parse(
    execFileSync('cargo', ['metadata', '--locked', '--format-version=1', `--filter-platform=${WASM}`], {
      cwd: root,
      maxBuffer: 1 << 26,
    }),
  );
  const folders = new Set(
    packages.filter(({ source }) => source).map(({ manifest_path }) => resolve(manifest_path, '../..')),
  );
  const flags = [
    ...[root, ...folders].map((folder) => `--remap-path-prefix=${folder}=`),
    '--cfg=sha2_backend_soft="compact"',
  ];
  const args = ['--release', '--package=llm-breakwater-bindings', '--features=standalone', `--target=${WASM}`];
  run('cargo', ['build', '--quiet', '--locked', ...args], { CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f') });
  return join(target, WASM, 'release/llm_breakwater_bindings.wasm');
}

/** Optimizes in place, and returns the result deflated. This takes most of a rebuild's time, so its result is kept for as long as its input is the same. */
function optimize(wasm) {
  // Inlining less, and keeping like functions together, leaves more for compression to find.
  const flags = [
    '-Oz',
    '--one-caller-inline-max-function-size=20',
    '--reorder-functions-by-name',
    '--strip-debug',
    '--strip-producers',
  ];
  const digest = createHash('sha256').update(readFileSync(wasm)).update(flags.join()).digest('hex');
  const folder = join(target, 'wasm-opt');
  const optimized = join(folder, `${digest}.wasm`);
  const deflated = `${optimized}.deflate`;
  if (!existsSync(deflated)) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    run('wasm-opt', [...flags, wasm, '-o', optimized]);
    xtask('deflate', optimized, join(folder, 'partial'));
    renameSync(join(folder, 'partial'), deflated);
  }
  copyFileSync(optimized, wasm);
  return readFileSync(deflated);
}

/**
 * Base64 hides from gzip what it could compress, and makes the wasm a third larger on the wire. So it is compressed
 * first. The inflater is bundled in, and the package has no dependency.
 */
function inline(bytes, deflated) {
  const contents = `
    import { inflateSync } from 'fflate/browser';
    import { fromBase64 } from '../host/bytes.ts';
    const deflated = '${deflated.toString('base64')}';
    export const inlinedWasm = () => inflateSync(fromBase64(deflated), { out: new Uint8Array(${bytes.length}) });`;
  const banner = { js: '/*! Holds the inflater of fflate: MIT License, Copyright (c) Arjun Barrett. */' };
  const outfile = join(generated, 'inline.js');
  buildSync({ stdin: { contents, resolveDir: generated }, bundle: true, minify: true, format: 'esm', banner, outfile });
  writeFileSync(join(generated, 'inline.d.ts'), 'export function inlinedWasm(): Uint8Array<ArrayBuffer>;\n');
}

function generate() {
  xtask('bind', compileWasm(), generated);
  const types = join(generated, 'core.d.ts');
  writeFileSync(types, `/// <reference lib="esnext.disposable" />\n${readFileSync(types, 'utf8')}`);
  const wasm = join(generated, 'core_bg.wasm');
  const deflated = optimize(wasm);
  inline(readFileSync(wasm), deflated);
  writeFileSync(
    join(generated, 'core_bg.d.wasm.ts'),
    'declare const module: WebAssembly.Module;\nexport default module;\n',
  );
}

/** Files are replaced in place, so that a program that is running on the last build keeps finding them. */
function publish() {
  const staging = join(target, 'dist');
  rmSync(staging, { recursive: true, force: true });
  run('tsc', ['--outDir', staging]);
  for (const file of ['core.js', 'core.d.ts', 'core_bg.wasm', 'inline.js'])
    copyFileSync(join(generated, file), join(staging, 'generated', file));
  cpSync(staging, dist, { recursive: true });
  for (const file of readdirSync(dist, { recursive: true })) {
    if (!existsSync(join(staging, file))) rmSync(join(dist, file), { recursive: true, force: true });
  }
}

generate();
publish();
