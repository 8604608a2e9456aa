import { env } from 'cloudflare:workers';
import { storeContract } from 'llm-breakwater/testing';
import { BreakwaterStore, durableObjectStore } from 'llm-breakwater/workers';
import { inspected, query, serve } from './remote.js';

export const InspectedStore = inspected(BreakwaterStore);

const store = durableObjectStore(env.STORE, { shards: 2 });

const actions = {
  ...store,
  check: (index) => storeContract(() => store)[index].run(),
  getWithShards: (key, shards) => durableObjectStore(env.STORE, { shards }).get(key),
  sql: (shard, sql) => query(env.STORE.getByName(`breakwater-${shard}`), sql),
};

export default {
  fetch: serve(actions),
};
