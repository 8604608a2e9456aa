// The service under soak: one policy for all requests, behind each of its interfaces. It runs in Node and on workerd.
import { createPolicy, memoryStore, PolicyError } from 'llm-breakwater';
import { relay } from 'llm-breakwater/workers';
import { post, rawRequest } from '../host/support/requests.js';
import { wasmBytes } from './wasm-memory.js';

export const rejections = [];
globalThis.addEventListener?.('unhandledrejection', ({ reason }) => rejections.push(String(reason?.stack ?? reason)));

/** The store keys that hold a live claim. */
const claims = new Set();
const events = {};
let policy;

// It is small, so that it is full by the end of the first round and what grows after that is a leak.
const store = memoryStore({ maxEntries: 300 });
async function swap(key, expected, next) {
  const held = await store.swap(key, expected, next);
  if (held === expected) claims[next?.evict === 'never' ? 'add' : 'delete'](key);
  return held;
}

const opener =
  ({ format, seed }, stream) =>
  ({ target, signal }) => {
    const [url, body] = rawRequest(format, target.baseURL, { model: target.model, seed, stream });
    return fetch(url, post(body, { signal }));
  };

const routes = {
  configure({ targets }) {
    policy = createPolicy({
      targets,
      store: { ...store, swap },
      deadlineMs: 2000,
      attemptMs: 500,
      idleMs: 300,
      retry: { baseMs: 5, capMs: 50 },
      breaker: { openMs: 100 },
      onEvent({ type, state }) {
        events[state ?? type] = (events[state ?? type] ?? 0) + 1;
      },
    });
    return Response.json({});
  },
  inspect() {
    globalThis.gc();
    const { liveCalls, targets } = policy.stats();
    const total = (field) => Object.values(targets).reduce((sum, target) => sum + target[field], 0);
    const held = { liveCalls, inFlight: total('inFlight'), waiting: total('waiting'), claims: claims.size };
    return Response.json({ held, rejections, events, attempts: total('attempts'), wasmBytes: wasmBytes() });
  },
  fetch({ format, seed, stream, origin }, forCall, signal) {
    const [url, body] = rawRequest(format, origin, { seed, stream });
    return forCall.fetch(url, post(body, { signal }));
  },
  async run(ask, forCall, signal) {
    const call = async (attempt) => (await opener(ask, false)(attempt)).json();
    return Response.json((await forCall.scope({ maxCalls: 4 }).run(call, { signal })).value);
  },
  stream: (ask, forCall, _signal, request) =>
    relay(request, forCall, (forClient) => forClient.stream(opener(ask, true), { afterOutput: 'restart' })),
};

export default {
  async fetch(request, _env, context) {
    const ask = await request.json();
    const forCall = policy?.with({ key: ask.key, workflow: ask.route, waitUntil: (work) => context.waitUntil(work) });
    try {
      // A cancelled Worker request that heeds no signal runs no more code, and its leases must expire by themselves.
      return await routes[ask.route](ask, forCall, ask.heedsSignal ? request.signal : undefined, request);
    } catch (error) {
      if (!(error instanceof PolicyError || request.signal.aborted)) rejections.push(String(error.stack));
      return new Response(null, { status: 503 });
    }
  },
};
