import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { fakeProvider } from 'llm-breakwater/testing';

const BREAK_POINTS = ['before_content', 'after_content', 'before_end', 'after_end'];
const FAULTS = [
  ...['overloaded', 'server_error', 'invalid_request', 'context_length', 'reset', 'hang'],
  { type: 'rate_limited', retryAfterMs: 20 },
  { type: 'slow', delayMs: 150 },
  ...['error_event', 'stall', 'cut', 'quiet_end'].flatMap((type) => BREAK_POINTS.map((at) => ({ type, at }))),
];
const FAULT_RATE = 0.15;
const [FIRST_OUTAGE, OUTAGE_MS] = [200, 300];

/** Each request has an answer of its own, so that a gap, a splice or a mix-up shows. */
export const wordsOf = (seed) => [...'abcdef'].map((letter) => `w${seed}${letter}`);

/** Two faulty providers on loopback. The primary also goes down once in 1,000 requests, and at times the backup with it. */
export async function startProviders(random) {
  const providers = [];
  for (const [name, model, outageEvery] of [
    ['primary', 'big', 1000],
    ['backup', 'small', 5000],
  ]) {
    let [nextOutage, downUntil] = [FIRST_OUTAGE, 0];
    function fault({ body, at }) {
      if (body.seed >= nextOutage) [nextOutage, downUntil] = [nextOutage + outageEvery, at + OUTAGE_MS];
      return at < downUntil ? 'overloaded' : random() < FAULT_RATE && FAULTS[Math.floor(random() * FAULTS.length)];
    }
    const fake = fakeProvider({ name, fault, tokenMs: 1, answer: ({ body }) => wordsOf(body.seed).join(' ') });
    const server = await fake.listen();
    providers.push({ fake, server, target: { name, model, baseURL: server.origin, maxConcurrent: 32 } });
  }

  const ports = providers.map(({ server }) => Number(new URL(server.origin).port));
  let sockets = 0;
  function count({ socket }) {
    if (!ports.includes(socket.localPort)) return;
    sockets++;
    socket.once('close', () => sockets--);
  }
  subscribe('net.server.socket', count);

  const total = (field) => providers.reduce((sum, { fake }) => sum + fake.stats[field], 0);
  return {
    targets: providers.map(({ target }) => target),
    stats: () => ({ faulty: total('faulty'), exchanges: total('open'), sockets }),
    async close() {
      unsubscribe('net.server.socket', count);
      await Promise.all(providers.map(({ server }) => server.close()));
    },
  };
}
