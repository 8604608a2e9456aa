import type { StoreEntry } from '../generated/types.ts';

export type { StoreEntry };

/**
 * Where keys, stale answers and shared health are kept. A store knows no rules: it only reads and writes atomically.
 * It rejects when it cannot do what was asked.
 */
export interface Store {
  get(key: string): Promise<string | undefined>;
  set(key: string, entry: StoreEntry): Promise<void>;
  /**
   * Writes `next` (or deletes, if it is undefined) only if the key holds `expected` (or nothing, if that is undefined).
   * Either way it resolves to what the key held before, so the write happened exactly if that equals `expected`.
   */
  swap(key: string, expected: string | undefined, next: StoreEntry | undefined): Promise<string | undefined>;
}
