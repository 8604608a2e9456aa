import type { Store, StoreEntry } from '../store/store.ts';
import { hash } from './store-hash.ts';

/** The part of a Durable Object binding that the store uses. */
export interface StoreNamespace<Id = unknown> {
  idFromName(name: string): Id;
  get(id: Id): { fetch(url: string, init: { method: string; body: string }): Promise<StoreReply> };
}

interface StoreReply {
  ok: boolean;
  text(): Promise<string>;
}

export interface DurableObjectStoreOptions {
  /** How many objects share the keys; by default 16. It decides where each key lives, so it cannot change later. */
  shards?: number;
}

/** What the client asks of a `BreakwaterStore`. The answer is `{ held }`. */
export type Operation = { key: string } & (
  | { type: 'get' }
  | { type: 'set'; next: StoreEntry }
  | { type: 'swap'; expected: string | undefined; next: StoreEntry | undefined }
);

const MAX_VALUE_BYTES = 16 * 2 ** 20;

/** A store shared by every isolate, on a namespace bound to the class `BreakwaterStore`. Safe at module scope. */
export function durableObjectStore<Id>(namespace: StoreNamespace<Id>, options: DurableObjectStoreOptions = {}): Store {
  const { shards = 16, ...unknown } = options;
  for (const name of Object.keys(unknown)) throw new TypeError(`durableObjectStore has no option ${name}`);
  if (!(Number.isInteger(shards) && shards >= 1))
    throw new RangeError(`shards (${shards}) must be a whole number, 1 or more`);
  if (typeof namespace?.idFromName !== 'function') {
    throw new TypeError(`namespace (${namespace}) must be a Durable Object binding for the class BreakwaterStore`);
  }

  async function perform(operation: Operation): Promise<string | undefined> {
    if (operation.type !== 'get' && operation.next) requireFits(operation.next.value);
    // A stub belongs to the request that made it, so none is kept.
    const stub = namespace.get(namespace.idFromName(`breakwater-${hash(operation.key) % shards}`));
    const body = JSON.stringify({ shards, operation });
    const reply = await stub.fetch('https://breakwater.invalid/', { method: 'POST', body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`the Durable Object store refused: ${text}`);
    return JSON.parse(text).held;
  }

  return {
    get: (key) => perform({ type: 'get', key }),
    set: async (key, next) => void (await perform({ type: 'set', key, next })),
    swap: (key, expected, next) => perform({ type: 'swap', key, expected, next }),
  };
}

function requireFits(value: string): void {
  // A character takes from one to three bytes, so most values need no encoding to tell.
  if (value.length * 3 <= MAX_VALUE_BYTES) return;
  if (value.length > MAX_VALUE_BYTES || new TextEncoder().encode(value).length > MAX_VALUE_BYTES) {
    throw new RangeError(`a value of ${value.length} characters exceeds the store's limit of 16 MiB in UTF-8`);
  }
}
