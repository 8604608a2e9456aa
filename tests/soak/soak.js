import assert from 'node:assert/strict';
import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededRandom } from '../../www/src/sim/random.ts';
import { planOf, send } from './client.js';
import { startProviders } from './providers.js';
import { RUNTIMES } from './runtimes.js';

const CLIENTS = 64;
/** The core gives up a cancelled Worker request's stream after two minutes. Most end at once. */
const DRAIN_MS = 150_000;

/** Sends `rounds` of `requests`, and checks after each that nothing went wrong and nothing is still held. */
export async function soak(runtime, { rounds, requests }) {
  const random = seededRandom(1);
  const providers = await startProviders(random);
  const gateway = await RUNTIMES[runtime]();
  const control = async (ask) => (await fetch(gateway.origin, { method: 'POST', body: JSON.stringify(ask) })).json();
  const endings = { whole: 0, failed: 0, left: 0, wrong: 0, hung: 0 };
  const memory = [];
  let [sent, state] = [0];

  async function load(until) {
    const agent = new Agent({ keepAlive: true });
    const client = async () => {
      while (sent < until)
        endings[await send(gateway.origin, agent, planOf(sent++, providers.targets[0].baseURL, random))]++;
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    agent.destroy();
  }

  /** Idle connections count too, so this lasts until the runtime's pool has closed them. */
  async function drain() {
    for (let waited = 0; ; waited += await sleep(250, 250)) {
      state = await control({ route: 'inspect' });
      const { exchanges, sockets } = providers.stats();
      const held = Object.entries({ ...state.held, exchanges, sockets }).filter(([, count]) => count > 0);
      if (held.length === 0 || waited > DRAIN_MS) return assert.deepEqual(held, [], 'still held');
    }
  }

  try {
    await control({ route: 'configure', targets: providers.targets });
    for (let round = 1; round <= rounds; round++) {
      await load(round * requests);
      await drain();
      assert.deepEqual([endings.wrong, endings.hung, state.rejections], [0, 0, []], 'wrong, hung, unhandled');
      memory.push({ heapBytes: await gateway.heapBytes(), wasmBytes: state.wasmBytes });
    }
    return { endings, memory, attempts: state.attempts, events: state.events, faults: providers.stats().faulty };
  } finally {
    await Promise.all([gateway.close(), providers.close()]);
  }
}
