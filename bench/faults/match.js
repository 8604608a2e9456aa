// Plays one contender through one scenario, in a thread of its own because virtual time replaces the global timers.
import { syncBuiltinESMExports } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import FakeTimers from '@sinonjs/fake-timers';
import { mean, percentile, sum } from '../figures.js';
import { PATIENCE_MS } from './contenders/settings.js';
import { SCENARIOS } from './scenarios.js';
import { createProviders, luck, planRequests } from './world.js';

const settle = () => new Promise(setImmediate);
const clock = FakeTimers.install({
  now: Date.UTC(2030, 0),
  toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date', 'performance'],
});
syncBuiltinESMExports();
AbortSignal.timeout = (ms) => {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new DOMException('timed out', 'TimeoutError')), ms);
  return controller.signal;
};
// The AI SDK leaves some behind when a stream fails.
process.on('unhandledRejection', () => {});

/** An answer is right only if it is one provider's whole text. */
function ask(client, { prompt, stream, tokens }, names) {
  const [began, controller] = [Date.now(), new AbortController()];
  const whole = (name) => Array.from({ length: tokens }, (_, index) => `${name}-${index + 1}`).join(' ');
  let firstTokenMs;
  const onToken = () => {
    firstTokenMs ??= Date.now() - began;
  };
  return new Promise((resolve) => {
    const end = (verdict) => {
      clearTimeout(patience);
      const totalMs = verdict === 'right' ? Date.now() - began : PATIENCE_MS;
      resolve({ verdict, stream, tokens, totalMs, firstTokenMs: firstTokenMs ?? PATIENCE_MS });
    };
    const patience = setTimeout(() => {
      end('failed');
      controller.abort();
    }, PATIENCE_MS);
    client({ prompt, stream, signal: controller.signal, onToken }).then(
      (text) => end(names.some((name) => text === whole(name)) ? 'right' : 'corrupt'),
      () => end('failed'),
    );
  });
}

async function play(contender, scenario, seed) {
  let draws = 0;
  clock.reset();
  Math.random = () => luck(seed, 'contender', draws++);
  const requests = planRequests(scenario, seed);
  const { fakes, targets, fetch } = createProviders(scenario, requests, seed);
  const create = contender({ fetch, targets });
  const clients = Array.from({ length: scenario.instances ?? 1 }, create);
  const names = targets.map(({ name }) => name);
  const outcomes = [];
  for (const request of requests)
    setTimeout(
      () => ask(clients[request.instance], request, names).then((outcome) => outcomes.push(outcome)),
      request.atMs,
    );
  while (outcomes.length < requests.length) {
    clock.next();
    await settle();
  }

  const having = (verdict) => outcomes.filter((outcome) => outcome.verdict === verdict);
  const times = outcomes.map(({ totalMs }) => totalMs / 1000);
  const firstTokens = outcomes.filter(({ stream }) => stream).map(({ firstTokenMs }) => firstTokenMs / 1000);
  const billed = sum(fakes.map(({ stats }) => stats.outputTokens));
  return {
    'failed %': (100 * having('failed').length) / outcomes.length,
    'corrupt %': (100 * having('corrupt').length) / outcomes.length,
    'mean s': mean(times),
    'p99 s': percentile(times, 99),
    'first token p99 s': percentile(firstTokens, 99),
    'faulty calls': sum(fakes.map(({ stats }) => stats.faulty)),
    'wasted tokens %': 100 - (100 * sum(having('right').map(({ tokens }) => tokens))) / billed,
  };
}

const { CONTENDERS } = await import('./contenders/index.js');
const { contender, scenario, seeds } = workerData;
const runs = [];
for (const seed of seeds) runs.push(await play(CONTENDERS[contender], SCENARIOS[scenario], seed));
parentPort.postMessage(runs);
