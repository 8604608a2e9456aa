import { env } from 'cloudflare:workers';
import { storeContract } from 'llm-breakwater/testing';
import { BreakwaterStore, durableObjectStore } from 'llm-breakwater/workers';

export class InspectedStore extends BreakwaterStore {
  constructor(state) {
    super(state);
    this.sql = state.storage.sql;
  }

  async fetch(request) {
    if (!request.url.endsWith('/sql')) return super.fetch(request);
    return Response.json(this.sql.exec(await request.text()).toArray());
  }
}

const store = durableObjectStore(env.STORE, { shards: 2 });

const actions = {
  ...store,
  check: (index) => storeContract(() => store)[index].run(),
  getWithShards: (key, shards) => durableObjectStore(env.STORE, { shards }).get(key),
  async sql(shard, body) {
    const stub = env.STORE.getByName(`breakwater-${shard}`);
    return (await stub.fetch('https://store.invalid/sql', { method: 'POST', body })).json();
  },
};

export default {
  async fetch(request) {
    const [action, ...args] = await request.json();
    try {
      return Response.json({ value: await actions[action](...args.map((arg) => arg ?? undefined)) });
    } catch (error) {
      return Response.json({ error: error.message });
    }
  },
};
