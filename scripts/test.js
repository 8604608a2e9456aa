import { readdirSync } from 'node:fs';
import { join, sep } from 'node:path';
import { root, run } from './run.js';

run(process.execPath, 'scripts/setup.js', '--browser');
run('npm', 'run', 'build');
run('cargo', 'test', '--workspace');
run('cargo', 'test', '-p', 'llm-breakwater-bindings', '-p', 'rust-host', '--target', 'wasm32-unknown-unknown');

const files = readdirSync(join(root, 'tests'), { recursive: true })
  .filter((file) => file.endsWith('.test.js') && !file.startsWith(`live${sep}`) && !file.includes('node_modules'))
  .map((file) => join('tests', file));
run('node', '--test', '--test-concurrency=2', ...files.sort());
