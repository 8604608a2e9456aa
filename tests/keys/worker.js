import { env } from 'cloudflare:workers';
import { durableObjectStore } from 'llm-breakwater/workers';
import { instance } from './instance.js';

export { BreakwaterStore } from 'llm-breakwater/workers';

// Each instance is a process of its own, and reaches the Durable Objects through the one that has them.
const remote = {
  idFromName: (name) => name,
  get: (name) => ({ fetch: (_, init) => fetch(`${env.STORE_ORIGIN}/${name}`, init) }),
};
const actions = instance(durableObjectStore(remote));

export default {
  async fetch(request, _, context) {
    const name = new URL(request.url).pathname.slice(1);
    if (env.STORE) return env.STORE.getByName(name).fetch(request);
    const waitUntil = (work) => context.waitUntil(work);
    return Response.json((await actions[name]({ ...(await request.json()), waitUntil })) ?? null);
  },
};
