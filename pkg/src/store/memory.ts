import { type Clock, systemClock } from '../clock.ts';
import type { Store, StoreEntry } from './store.ts';

export interface MemoryStoreOptions {
  /** By default 10,000. */
  maxEntries?: number;
  /** Keys and values together, at two bytes a character. By default 64 MiB. */
  maxBytes?: number;
  clock?: Clock;
}

interface Slot {
  key: string;
  value: string;
  bytes: number;
  expiresAt: number;
  tier: Tier;
  older: Slot | undefined;
  newer: Slot | undefined;
  heapIndex: number;
}

/** A store for one process. When it is full, the expired entries go, then the oldest writes that may be evicted. */
export function memoryStore(options: MemoryStoreOptions = {}): Store {
  const { maxEntries = 10_000, maxBytes = 64 * 2 ** 20, clock = systemClock, ...unknown } = options;
  for (const name of Object.keys(unknown)) throw new TypeError(`memoryStore has no option ${name}`);
  for (const [name, limit] of Object.entries({ maxEntries, maxBytes })) {
    if (!(typeof limit === 'number' && limit >= 1)) throw new RangeError(`${name} (${limit}) must be 1 or more`);
  }
  const slots = new Map<string, Slot>();
  const [first, never] = [new Tier(), new Tier()];
  const expiries = new ExpiryHeap();

  function remove(slot: Slot): void {
    slots.delete(slot.key);
    slot.tier.remove(slot);
    expiries.remove(slot);
  }

  function find(key: string): Slot | undefined {
    const now = clock.now();
    while (expiries.soonest && expiries.soonest.expiresAt <= now) remove(expiries.soonest);
    return slots.get(key);
  }

  /** Checked before anything is evicted, so that a refused write changes nothing. */
  function requireRoom(bytes: number, replaced: Slot | undefined): void {
    if (bytes > maxBytes) throw new RangeError(`an entry of ${bytes} bytes exceeds the store's maxBytes (${maxBytes})`);
    const freed = replaced?.tier === never ? replaced : undefined;
    if (never.count + (freed ? 0 : 1) > maxEntries || never.bytes - (freed?.bytes ?? 0) + bytes > maxBytes) {
      throw new Error(
        `the memory store is full of entries that must not be evicted (${never.count}, in ${never.bytes} bytes); ` +
          `raise maxEntries (${maxEntries}) or maxBytes (${maxBytes})`,
      );
    }
  }

  function write(key: string, { value, ttlMs = Infinity, evict }: StoreEntry, replaced: Slot | undefined): void {
    const bytes = 2 * (key.length + value.length);
    if (evict !== 'first' && evict !== 'never') throw new TypeError(`evict (${evict}) must be 'first' or 'never'`);
    const tier = evict === 'first' ? first : never;
    requireRoom(bytes, replaced);
    if (replaced) remove(replaced);
    while (slots.size + 1 > maxEntries || first.bytes + never.bytes + bytes > maxBytes) {
      remove(first.oldest as Slot);
    }
    const expiresAt = clock.now() + ttlMs;
    const slot: Slot = { key, value, bytes, expiresAt, tier, older: undefined, newer: undefined, heapIndex: 0 };
    slots.set(key, slot);
    tier.add(slot);
    expiries.add(slot);
  }

  return {
    get: async (key) => find(key)?.value,
    set: async (key, entry) => write(key, entry, find(key)),
    async swap(key, expected, next) {
      const held = find(key);
      if (held?.value !== expected) return held?.value;
      if (next) write(key, next, held);
      else if (held) remove(held);
      return expected;
    },
  };
}

/** The slots of one `evict` level, in the order written. A Map would do, but finding its first key is not O(1). */
class Tier {
  count = 0;
  bytes = 0;
  oldest: Slot | undefined;
  #newest: Slot | undefined;

  add(slot: Slot): void {
    slot.older = this.#newest;
    if (this.#newest) this.#newest.newer = slot;
    else this.oldest = slot;
    this.#newest = slot;
    this.count++;
    this.bytes += slot.bytes;
  }

  remove({ older, newer, bytes }: Slot): void {
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    this.count--;
    this.bytes -= bytes;
  }
}

/** A binary heap, so that no live entry is ever evicted or refused while an expired one takes up room. */
class ExpiryHeap {
  readonly #slots: Slot[] = [];

  get soonest(): Slot | undefined {
    return this.#slots[0];
  }

  add(slot: Slot): void {
    this.#place(slot, this.#slots.length);
  }

  remove(slot: Slot): void {
    const last = this.#slots.pop() as Slot;
    if (last !== slot) this.#place(last, slot.heapIndex);
  }

  /** Fills the hole at `index` with `slot`, first moving the hole up or down to where `slot` belongs. */
  #place(slot: Slot, index: number): void {
    const slots = this.#slots;
    const expiry = (at: number) => slots[at]?.expiresAt ?? Infinity;
    let hole = index;
    const fillFrom = (from: number) => {
      this.#put(slots[from] as Slot, hole);
      hole = from;
    };
    while (hole > 0 && expiry((hole - 1) >> 1) > slot.expiresAt) fillFrom((hole - 1) >> 1);
    for (;;) {
      const left = 2 * hole + 1;
      const child = expiry(left + 1) < expiry(left) ? left + 1 : left;
      if (!(expiry(child) < slot.expiresAt)) break;
      fillFrom(child);
    }
    this.#put(slot, hole);
  }

  #put(slot: Slot, index: number): void {
    this.#slots[index] = slot;
    slot.heapIndex = index;
  }
}
