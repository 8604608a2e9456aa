import type { SqliteStorage } from './durable-object.ts';
import type { InboxOperation } from './inbox.ts';

const FORMAT_VERSION = 1;

/** Holds an `operatorInbox`. Export it from your Worker, and declare it as a SQLite class. */
export class BreakwaterInbox {
  readonly #sql: SqliteStorage['sql'];

  constructor(state: { storage: SqliteStorage }) {
    this.#sql = state.storage.sql;
    this.#query(`CREATE TABLE IF NOT EXISTS letters (
      serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, version INTEGER NOT NULL, letter TEXT NOT NULL
    )`);
  }

  async fetch(request: Request): Promise<Response> {
    return Response.json(this.#perform((await request.json()) as InboxOperation));
  }

  #perform(operation: InboxOperation): unknown {
    switch (operation.type) {
      case 'add': {
        const row = [operation.letter.id, FORMAT_VERSION, JSON.stringify(operation.letter)];
        this.#query('INSERT OR REPLACE INTO letters (id, version, letter) VALUES (?, ?, ?)', ...row);
        return null;
      }
      case 'get': {
        const [row] = this.#query('SELECT * FROM letters WHERE id = ?', operation.id);
        return row ? { letter: letterOf(row), serial: row.serial } : null;
      }
      case 'list': {
        const { after, limit } = operation;
        const rows = this.#query('SELECT * FROM letters WHERE serial > ? ORDER BY serial LIMIT ?', after, limit + 1);
        const [count] = this.#query('SELECT count(*) AS total FROM letters');
        const next = rows.length > limit ? rows[limit - 1]?.serial : undefined;
        return { letters: rows.slice(0, limit).map(letterOf), ...count, next };
      }
      case 'remove': {
        const sql = 'DELETE FROM letters WHERE id = ? AND serial = coalesce(?, serial) RETURNING serial';
        return this.#query(sql, operation.id, operation.serial ?? null).length > 0;
      }
    }
  }

  #query(sql: string, ...bindings: unknown[]): Record<string, unknown>[] {
    return this.#sql.exec(sql, ...bindings).toArray();
  }
}

function letterOf({ id, version, letter }: Record<string, unknown>): unknown {
  if (version !== FORMAT_VERSION) {
    throw new Error(`the letter ${id} is of version ${version}, and this release reads ${FORMAT_VERSION}`);
  }
  return JSON.parse(letter as string);
}
