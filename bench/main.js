// Usage: npm run bench [-- faults|cost|scale [NAME...]]. Names choose scenarios or runtimes.
import { cpus } from 'node:os';

const PARTS = { cost: './cost/main.js', scale: './scale/main.js', faults: './faults/main.js' };
const [part, ...names] = process.argv.slice(2);
if (part && !(part in PARTS))
  throw new Error(`no benchmark is named "${part}"; there are: ${Object.keys(PARTS).join(', ')}`);

console.log(`Node ${process.version} on ${cpus().length} x ${cpus()[0].model}. All providers are simulated.\n`);
for (const path of part ? [PARTS[part]] : Object.values(PARTS)) await (await import(path)).main(names);
