/** The part of `DurableObjectStorage` that our objects use. */
export interface SqliteStorage {
  sql: { exec(query: string, ...bindings: unknown[]): { toArray(): Record<string, unknown>[] } };
  transactionSync<T>(work: () => T): T;
  getAlarm(): Promise<number | null>;
  setAlarm(time: number): Promise<void>;
}

/** The part of a Durable Object binding that our clients use. */
export interface ObjectNamespace<Id = unknown> {
  idFromName(name: string): Id;
  get(id: Id): { fetch(url: string, init: { method: string; body: string }): Promise<ObjectReply> };
}

interface ObjectReply {
  ok: boolean;
  text(): Promise<string>;
}

/** Gives a function that posts JSON to one object of `namespace`, and resolves to the JSON that it answers. */
export function connect<Id>(namespace: ObjectNamespace<Id>, className: string) {
  if (typeof namespace?.idFromName !== 'function') {
    throw new TypeError(`namespace (${namespace}) must be a Durable Object binding for the class ${className}`);
  }
  return async <Answer>(name: string, request: unknown): Promise<Answer> => {
    // A stub belongs to the request that made it, so none is kept.
    const stub = namespace.get(namespace.idFromName(name));
    const reply = await stub.fetch('https://breakwater.invalid/', { method: 'POST', body: JSON.stringify(request) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${className} refused: ${text}`);
    return JSON.parse(text);
  };
}
