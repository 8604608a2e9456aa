// Readies a fresh clone that has Node 20, npm and rustup. With --browser, it also finds or installs Chromium.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { findChromium } from './chromium.js';
import { attempt, fail, findProgram, outputOf, root, run } from './run.js';

const WASM_TARGET = 'wasm32-unknown-unknown';

function setUpRust() {
  const libraries = outputOf('rustc', '--print', 'target-libdir', '--target', WASM_TARGET);
  if (!libraries) fail('Rust is missing: `rustc` does not run. Install it from https://rustup.rs and try again.');
  if (!existsSync(libraries) && !attempt('rustup', 'target', 'add', WASM_TARGET)) {
    fail(`Rust's ${WASM_TARGET} target is missing, and rustup could not add it. Put a Rust that has it on PATH.`);
  }
}

function setUpDependencies() {
  const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // npm writes its own copy of the lockfile when an install has finished.
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) run('npm', 'ci', '--include=dev');
  if (!outputOf('node', '--version')?.startsWith('v24.')) {
    fail(
      'Node 24 is missing from node_modules/.bin. An install script puts it there: run `npm ci --ignore-scripts=false`.',
    );
  }
}

async function setUpBrowser() {
  if (await findChromium().catch((error) => fail(error.message))) return;
  if (process.getuid?.() === 0 && findProgram('apt-get')) {
    attempt('apt-get', 'update');
    attempt('apt-get', 'install', '--yes', '--no-install-recommends', 'chromium');
  } else {
    attempt('playwright-core', 'install', '--no-shell', 'chromium');
  }
  if (!(await findChromium())) {
    fail('Chromium is missing, and could not be installed. Put it or Chrome on PATH, or name it in CHROMIUM_PATH.');
  }
}

const { values } = parseArgs({ options: { browser: { type: 'boolean' } } });
// Rust comes first, because `npm ci` runs the build.
setUpRust();
setUpDependencies();
if (values.browser) await setUpBrowser();
