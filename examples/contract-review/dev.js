// Runs the Worker locally, on the fake providers. Further arguments go to `wrangler dev`.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { isUnreadable, startFakes } from './fakes.js';

const { claude, gpt, vars } = await startFakes();

const providers = new Map(Object.entries({ claude, gpt }));
const overloaded = new Set();
for (const [name, provider] of providers) {
  provider.set({ fault: (request) => (overloaded.has(name) ? 529 : isUnreadable(request) && 'invalid_request') });
}
console.log('Type "claude" or "gpt", then Enter, to start or end an outage of that provider.');
createInterface({ input: process.stdin }).on('line', (line) => {
  const name = line.trim().toLowerCase();
  if (providers.has(name) && !overloaded.delete(name)) overloaded.add(name);
  console.log(`Answering 529: ${[...overloaded].join(', ') || 'nobody'}`);
});

const program = fileURLToPath(new URL('bin/wrangler.js', import.meta.resolve('wrangler/package.json')));
const settings = Object.entries(vars).flatMap(([name, value]) => ['--var', `${name}:${value}`]);
const wrangler = spawn(process.execPath, [program, 'dev', ...settings, ...process.argv.slice(2)], {
  cwd: import.meta.dirname,
  stdio: ['ignore', 'inherit', 'inherit'],
  // No metrics, update check or other request leaves this machine.
  env: {
    ...process.env,
    WRANGLER_SEND_METRICS: 'false',
    WRANGLER_HIDE_BANNER: 'true',
    CLOUDFLARE_CF_FETCH_ENABLED: 'false',
  },
});
wrangler.on('exit', (code) => process.exit(code ?? 0));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => wrangler.kill(signal));
