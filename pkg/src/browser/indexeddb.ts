import type { Store, StoreEntry } from '../store/store.ts';

const SCHEMA_VERSION = 1;
const ENTRIES = 'entries';
const BY_EXPIRY = 'expiresAt';
/** Each write adds at most one entry and clears up to this many expired ones, so they cannot pile up. */
const SWEEP_BATCH = 64;

interface Row {
  value: string;
  expiresAt: number;
}

/** A store that every tab and worker of an origin shares, and that outlives a reload. It opens on first use. */
export function indexedDbStore(name = 'llm-breakwater'): Store {
  if (typeof name !== 'string') throw new TypeError(`name (${name}) must be a string`);
  let connection: Promise<IDBDatabase> | undefined;
  const forget = () => {
    connection = undefined;
  };

  /** Reads `key` and lets `decide` write, in one transaction. Resolves to what was read, once that has committed. */
  async function transact(
    key: string,
    mode: IDBTransactionMode,
    decide?: (held: string | undefined, entries: IDBObjectStore) => void,
  ): Promise<string | undefined> {
    connection ??= open(name, forget);
    // A claim that a power cut could undo would let a side effect run twice.
    const transaction = (await connection).transaction(ENTRIES, mode, { durability: 'strict' });
    const entries = transaction.objectStore(ENTRIES);
    const reading: IDBRequest<Row | undefined> = entries.get(key);
    return new Promise((resolve, reject) => {
      let held: string | undefined;
      reading.onsuccess = () => {
        const row = reading.result;
        held = row && row.expiresAt > Date.now() ? row.value : undefined;
        decide?.(held, entries);
      };
      transaction.oncomplete = () => resolve(held);
      transaction.onabort = () => reject(transaction.error ?? new Error(`a transaction on ${name} was aborted`));
    });
  }

  return {
    get: (key) => transact(key, 'readonly'),
    set: async (key, entry) => void (await transact(key, 'readwrite', (_, entries) => write(entries, key, entry))),
    swap: (key, expected, next) =>
      transact(key, 'readwrite', (held, entries) => {
        if (held === expected) write(entries, key, next);
      }),
  };
}

function write(entries: IDBObjectStore, key: string, entry: StoreEntry | undefined): void {
  const now = Date.now();
  if (entry) entries.put({ value: entry.value, expiresAt: now + (entry.ttlMs ?? Infinity) } satisfies Row, key);
  else entries.delete(key);
  const expired = entries.index(BY_EXPIRY).getAllKeys(IDBKeyRange.upperBound(now), SWEEP_BATCH);
  expired.onsuccess = () => {
    for (const expiredKey of expired.result) entries.delete(expiredKey);
  };
}

/** `onLost` is called when the connection fails or closes, so that the next operation opens a new one. */
function open(name: string, onLost: () => void): Promise<IDBDatabase> {
  const opening = indexedDB.open(name, SCHEMA_VERSION);
  return new Promise((resolve, reject) => {
    opening.onupgradeneeded = () => opening.result.createObjectStore(ENTRIES).createIndex(BY_EXPIRY, BY_EXPIRY);
    opening.onerror = () => {
      onLost();
      reject(opening.error);
    };
    opening.onsuccess = () => {
      const database = opening.result;
      database.onclose = onLost;
      // Holding on would block another tab that deletes or upgrades the database.
      database.onversionchange = () => {
        database.close();
        onLost();
      };
      resolve(database);
    };
  });
}
