import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { chosen, mean, printTable } from '../figures.js';
import { SCENARIOS } from './scenarios.js';

const EVERYWHERE = ['bare SDK', 'cockatiel', 'opossum', 'ai-retry', 'breakwater'];
const SEEDS = [1, 2, 3];

const meanOf = (rows) =>
  Object.fromEntries(Object.keys(rows[0]).map((key) => [key, mean(rows.map((row) => row[key]))]));

async function play(contender, scenario) {
  const worker = new Worker(new URL('./match.js', import.meta.url), {
    workerData: { contender, scenario, seeds: SEEDS },
  });
  const [runs] = await once(worker, 'message');
  await worker.terminate();
  return meanOf(runs);
}

function print(title, contenders, results) {
  const rows = contenders.map((contender, place) => [contender, ...Object.values(results[place])]);
  printTable(title, ['', ...Object.keys(results[0])], rows);
}

export async function main(names) {
  const all = [];
  for (const scenario of chosen(SCENARIOS, names)) {
    const contenders = EVERYWHERE.concat(SCENARIOS[scenario].also ?? []);
    all.push(await Promise.all(contenders.map((contender) => play(contender, scenario))));
    print(scenario, contenders, all.at(-1));
  }
  const means = EVERYWHERE.map((_, place) => meanOf(all.map((results) => results[place])));
  print(`Mean of ${all.length} scenarios`, EVERYWHERE, means);
}
