import type { Class, Report } from '../generated/types.ts';
import { check, TEXT } from '../options/check.ts';
import { connect, type ObjectNamespace } from './durable-object.ts';
import { isJson, PRODUCER, type Producer } from './queue.ts';

/** A message that needs a person. */
export interface DeadLetter<Body = unknown> {
  id: string;
  body: Body;
  /**
   * `fatal`: no later call could succeed. `exhausted`: its deliveries are spent. `expired`: it has waited too long.
   * `undelivered`: it came from the dead-letter queue, as it does when its consumer keeps being killed.
   */
  reason: 'fatal' | 'exhausted' | 'expired' | 'undelivered';
  /** The last error's message, if there was one. */
  error?: string;
  class?: Class;
  report?: Report;
  /** When it was first sent to the queue. */
  sentAt: number;
  failedAt: number;
}

export interface InboxPage<Body = unknown> {
  /** Oldest first. */
  letters: DeadLetter<Body>[];
  /** In the whole inbox. */
  total: number;
  /** The `after` for the next page, if there is one. */
  next?: number;
}

export interface Inbox<Body = unknown> {
  /** Replaces any letter with the same id. */
  add(letter: DeadLetter<Body>): Promise<void>;
  get(id: string): Promise<DeadLetter<Body> | undefined>;
  list(options?: { after?: number; limit?: number }): Promise<InboxPage<Body>>;
  /** Sends the body to the queue as a new message, and removes the letter. False if there is none. */
  replay(id: string): Promise<boolean>;
  /** Removes the letter. False if there is none. */
  dismiss(id: string): Promise<boolean>;
}

/** What the client asks of a `BreakwaterInbox`. A letter gets a new `serial` each time that it is added. */
export type InboxOperation =
  | { type: 'add'; letter: DeadLetter }
  | { type: 'get'; id: string }
  | { type: 'list'; after: number; limit: number }
  | { type: 'remove'; id: string; serial?: number };

/** A page of the largest messages is then 13 MB. */
const MAX_PAGE = 100;

/** The dead letters of one queue, in the object `name` of a namespace bound to `BreakwaterInbox`. Safe at module scope. */
export function operatorInbox<Body = unknown, Id = unknown>(
  namespace: ObjectNamespace<Id>,
  options: { queue: Producer; name?: string },
): Inbox<Body> {
  const post = connect(namespace, 'BreakwaterInbox');
  const { queue, name = 'inbox', ...unknown } = options ?? {};
  for (const option of Object.keys(unknown)) throw new TypeError(`operatorInbox has no option ${option}`);
  check('queue', queue, PRODUCER);
  check('name', name, TEXT);

  async function perform<Answer>(operation: InboxOperation): Promise<Answer> {
    if ('id' in operation) check('id', operation.id, TEXT);
    return post(name, operation);
  }
  const find = (id: string) => perform<{ letter: DeadLetter<Body>; serial: number } | null>({ type: 'get', id });

  return {
    async add(letter) {
      check('id', letter.id, TEXT);
      if (!isJson(letter.body)) throw new TypeError(`the inbox keeps only JSON, and the body of ${letter.id} is not`);
      await perform({ type: 'add', letter });
    },
    get: async (id) => (await find(id))?.letter,
    async list({ after = 0, limit = MAX_PAGE } = {}) {
      if (!Number.isInteger(after)) throw new RangeError(`after (${after}) must be the \`next\` of an earlier page`);
      if (!(Number.isInteger(limit) && limit >= 1 && limit <= MAX_PAGE)) {
        throw new RangeError(`limit (${limit}) must be a whole number from 1 to ${MAX_PAGE}`);
      }
      return perform({ type: 'list', after, limit });
    },
    async replay(id) {
      const found = await find(id);
      if (!found) return false;
      await queue.send(found.letter.body, { contentType: 'json' });
      // The message may have failed again by now, and its new letter must stay.
      await perform({ type: 'remove', id, serial: found.serial });
      return true;
    },
    dismiss: (id) => perform({ type: 'remove', id }),
  };
}
