import type { StoreEntry } from '../store/store.ts';
import type { SqliteStorage } from './durable-object.ts';
import type { Operation } from './store.ts';

const SCHEMA_VERSION = 1;
/** Half of the 2 MB that one row may hold. */
const PART_BYTES = 1_000_000;
/** Alarms are billed, so sweeps keep about this far apart. Reads ignore expired rows meanwhile. */
const SWEEP_GAP_MS = 60_000;

const ENTRIES = `
  CREATE TABLE entries (
    key TEXT NOT NULL, part INTEGER NOT NULL, bytes BLOB NOT NULL, expires_at REAL, PRIMARY KEY (key, part)
  );
  CREATE INDEX entries_by_expiry ON entries (expires_at) WHERE expires_at IS NOT NULL`;

/** One shard of `durableObjectStore`. Export it from your Worker, and declare it as a SQLite class. */
export class BreakwaterStore {
  readonly #storage: SqliteStorage;
  #layout: Record<string, unknown> | undefined;

  constructor(state: { storage: SqliteStorage }) {
    this.#storage = state.storage;
  }

  async fetch(request: Request): Promise<Response> {
    const { shards, operation } = (await request.json()) as { shards: number; operation: Operation };
    const mismatch = this.#checkLayout(shards);
    if (mismatch) return new Response(mismatch, { status: 409 });

    // Keys and values are kept as JSON, which carries NUL and lone surrogates through SQLite unharmed.
    const key = JSON.stringify(operation.key);
    const now = Date.now();
    const held = operation.type === 'set' ? undefined : this.#read(key, now);
    if (operation.type === 'set' || (operation.type === 'swap' && held === operation.expected)) {
      // An infinite ttlMs arrives as null.
      const ttlMs = operation.next?.ttlMs ?? null;
      const expiresAt = ttlMs === null ? null : now + ttlMs;
      this.#write(key, operation.next, expiresAt);
      if (expiresAt !== null) await this.#sweepBy(Math.max(expiresAt, now));
    }
    return Response.json({ held });
  }

  async alarm(): Promise<void> {
    const now = Date.now();
    this.#query('DELETE FROM entries WHERE expires_at <= ?', now);
    const [next] = this.#query('SELECT expires_at FROM entries WHERE expires_at IS NOT NULL ORDER BY 1 LIMIT 1');
    if (next) await this.#sweepBy(Math.max(next.expires_at as number, now + SWEEP_GAP_MS));
  }

  /** Creates the tables on first use. Gives the reason if they were made for another version or shard count. */
  #checkLayout(shards: number): string | undefined {
    this.#layout ??= this.#storage.transactionSync(() => {
      this.#query('CREATE TABLE IF NOT EXISTS layout (version INTEGER NOT NULL, shards INTEGER NOT NULL)');
      const [found] = this.#query('SELECT * FROM layout');
      if (found) return found;
      this.#query(ENTRIES);
      this.#query('INSERT INTO layout VALUES (?, ?)', SCHEMA_VERSION, shards);
      return { version: SCHEMA_VERSION, shards };
    });
    const { version, shards: written } = this.#layout;
    if (version !== SCHEMA_VERSION) return `its schema is version ${version}, and this release reads ${SCHEMA_VERSION}`;
    if (written !== shards) return `shards (${shards}) must stay ${written}, or stored keys would not be found`;
    return undefined;
  }

  #read(key: string, now: number): string | undefined {
    const parts = this.#query(
      'SELECT bytes FROM entries WHERE key = ? AND (expires_at IS NULL OR expires_at > ?) ORDER BY part',
      key,
      now,
    );
    if (parts.length === 0) return undefined;
    const decoder = new TextDecoder();
    return JSON.parse(parts.map(({ bytes }) => decoder.decode(bytes as ArrayBuffer, { stream: true })).join(''));
  }

  #write(key: string, entry: StoreEntry | undefined, expiresAt: number | null): void {
    const bytes = new TextEncoder().encode(entry ? JSON.stringify(entry.value) : '');
    this.#storage.transactionSync(() => {
      this.#query('DELETE FROM entries WHERE key = ?', key);
      for (let part = 0; part * PART_BYTES < bytes.length; part++) {
        const { buffer } = bytes.slice(part * PART_BYTES, (part + 1) * PART_BYTES);
        this.#query('INSERT INTO entries VALUES (?, ?, ?, ?)', key, part, buffer, expiresAt);
      }
    });
  }

  async #sweepBy(time: number): Promise<void> {
    const planned = await this.#storage.getAlarm();
    // The cap keeps a very long lifetime within the dates that an alarm accepts.
    const at = Math.min(Math.ceil(time), Date.now() + 365 * 86_400_000);
    if (planned === null || planned > at + SWEEP_GAP_MS) await this.#storage.setAlarm(at);
  }

  #query(sql: string, ...bindings: unknown[]): Record<string, unknown>[] {
    return this.#storage.sql.exec(sql, ...bindings).toArray();
  }
}
