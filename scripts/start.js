// Sets up, builds, runs the outage in examples/outage, and then serves the demo page.
import { parseArgs } from 'node:util';
import { fail, run } from './run.js';

function readFlags() {
  try {
    return parseArgs({ options: { serve: { type: 'boolean' } } }).values;
  } catch (error) {
    fail(`${error.message}\nUsage: npm start [-- --serve]`);
  }
}

// With nobody there to press Ctrl+C, a server would never end.
const { serve = process.stdin.isTTY && process.stdout.isTTY && !process.env.CI } = readFlags();

run(process.execPath, 'scripts/setup.js');
run('npm', 'run', 'build');
run('node', 'examples/outage/main.ts');
run('vite', 'build', 'www', '--logLevel', 'warn');

if (serve) {
  console.log('\nThe demo page is at the address below. Ctrl+C stops it.');
  run('vite', 'preview', 'www');
} else {
  console.log('\nThe demo page is built in www/dist. To serve it: npm start -- --serve');
}
