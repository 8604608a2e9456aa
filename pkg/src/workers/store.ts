import type { Store, StoreEntry } from '../store/store.ts';
import { connect, type ObjectNamespace } from './durable-object.ts';
import { hash } from './store-hash.ts';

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
export function durableObjectStore<Id>(namespace: ObjectNamespace<Id>, options: DurableObjectStoreOptions = {}): Store {
  const { shards = 16, ...unknown } = options;
  for (const name of Object.keys(unknown)) throw new TypeError(`durableObjectStore has no option ${name}`);
  if (!(Number.isInteger(shards) && shards >= 1))
    throw new RangeError(`shards (${shards}) must be a whole number, 1 or more`);
  const post = connect(namespace, 'BreakwaterStore');

  async function perform(operation: Operation): Promise<string | undefined> {
    if (operation.type !== 'get' && operation.next) requireFits(operation.next.value);
    const shard = `breakwater-${hash(operation.key) % shards}`;
    return (await post<{ held?: string }>(shard, { shards, operation })).held;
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
