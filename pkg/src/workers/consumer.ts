import { PolicyError } from '../errors.ts';
import { check, FUNCTION, OBJECT, TEXT } from '../options/check.ts';
import type { Policy } from '../policy.ts';
import type { DeadLetter, Inbox } from './inbox.ts';
import {
  type Batch,
  type Check,
  delay,
  type Job,
  jobOf,
  type Message,
  PRODUCER,
  type Producer,
  sendAgain,
} from './queue.ts';

export interface Delivery {
  /** The same in every delivery of a message, so it can serve as a `key`. */
  id: string;
  /** The consumer's policy, with this invocation's `waitUntil`. */
  policy: Policy;
  /** How many deliveries have failed so far. A pause is no failure. */
  failures: number;
}

export interface QueueConsumerOptions<Body> {
  /** A message waits while no target of this policy's chain would take a call. */
  policy: Policy | ((body: Body) => Policy);
  /** Does the work. The message is acknowledged when this resolves. */
  handle(body: Body, delivery: Delivery): unknown;
  /** A producer binding for the queue that is consumed. */
  queue: Producer;
  /** The name of that queue's dead-letter queue, which this Worker must consume too. */
  deadLetterQueue: string;
  inbox: Pick<Inbox<Body>, 'add'>;
  /** Names the work, so that duplicates share one letter. By default it is the first message's id. */
  idOf?(body: Body): string;
  /** Runs once a letter is in the inbox. If it throws, the message comes again. */
  onDeadLetter?(letter: DeadLetter<Body>): unknown;
  /** Failed deliveries before the inbox. By default 4, which goes with the default `max_retries` of 3. */
  maxDeliveries?: number;
  /** The age at which a message that would wait again goes to the inbox. By default three days. */
  maxAgeMs?: number;
  /** Messages of a batch at once. By default 6, the connections that one invocation may have waiting. */
  concurrency?: number;
}

export interface Invocation {
  waitUntil(work: Promise<unknown>): void;
}

const DAY = 86_400_000;
/** The first wait after a failure that states none, such as one of your database. */
const OWN_FAILURE_MS = 5000;
const INBOX_DOWN_MS = 60_000;
const MAX_ERROR_LENGTH = 2000;

const COUNT: Check = [(value) => Number.isInteger(value) && (value as number) >= 1, 'a whole number, 1 or more'];
const INBOX: Check = [(value) => typeof (value as Inbox)?.add === 'function', 'what operatorInbox returns'];
const POLICY: Check = [
  (value) => typeof value === 'function' || typeof (value as Policy)?.readyInMs === 'function',
  'a policy, or a function that gives one',
];

/** A Worker's `queue` handler. It acknowledges a message only when it is done, in the inbox, or in the queue again. */
export function queueConsumer<Body>(
  options: QueueConsumerOptions<Body>,
): (batch: Batch, env: unknown, invocation: Invocation) => Promise<void> {
  check('options', options, OBJECT);
  const { policy: policyOf, handle, queue, deadLetterQueue, inbox, idOf, onDeadLetter, ...rest } = options;
  const { maxDeliveries = 4, maxAgeMs = 3 * DAY, concurrency = 6, ...unknown } = rest;
  for (const name of Object.keys(unknown)) throw new TypeError(`queueConsumer has no option ${name}`);
  check('policy', policyOf, POLICY);
  check('handle', handle, FUNCTION);
  check('queue', queue, PRODUCER);
  check('deadLetterQueue', deadLetterQueue, TEXT);
  check('inbox', inbox, INBOX);
  for (const [name, hook] of Object.entries({ idOf, onDeadLetter }))
    if (hook !== undefined) check(name, hook, FUNCTION);
  for (const [name, count] of Object.entries({ maxDeliveries, maxAgeMs, concurrency })) check(name, count, COUNT);

  async function deliver(message: Message, job: Job<Body>, invocation: Invocation): Promise<void> {
    let policy: Policy | undefined;
    try {
      const chosen = typeof policyOf === 'function' ? policyOf(job.body) : policyOf;
      policy = chosen.with({ waitUntil: (work) => invocation.waitUntil(work) });
      const readyInMs = policy.readyInMs();
      if (readyInMs > 0) return pause(message, job, readyInMs);
      await handle(job.body, { id: job.id, policy, failures: job.failures });
    } catch (error) {
      return failed(message, job, error, policy?.readyInMs() ?? 0);
    }
    message.ack();
  }

  async function failed(message: Message, job: Job<Body>, error: unknown, readyInMs: number): Promise<void> {
    let waitMs = OWN_FAILURE_MS * 2 ** job.failures;
    if (error instanceof PolicyError) {
      if (error.retryAfterMs === undefined) return bury(message, job, 'fatal', error);
      waitMs = error.retryAfterMs;
      // Attempt 0 is a dead process's.
      if (!error.report.attempts.some(({ number }) => number > 0)) return pause(message, job, waitMs, error);
    }
    // A failed probe is the outage's fault, and not the message's.
    if (readyInMs > 0) return pause(message, job, Math.max(waitMs, readyInMs), error);
    if (job.failures + 1 >= maxDeliveries) return bury(message, job, 'exhausted', error);
    message.retry(delay(waitMs));
  }

  function pause(message: Message, job: Job<Body>, waitMs: number, error?: unknown): Promise<void> {
    // A new message never reaches the queue's retention limit, so the waiting must end here.
    return Date.now() - job.sentAt >= maxAgeMs ? bury(message, job, 'expired', error) : putBack(message, job, waitMs);
  }

  async function putBack(message: Message, job: Job<Body>, waitMs: number): Promise<void> {
    try {
      await sendAgain(queue, job, waitMs);
      message.ack();
    } catch (error) {
      console.error(`message ${job.id} could not be sent again, so its wait spends a delivery:`, error);
      message.retry(delay(waitMs));
    }
  }

  async function bury(message: Message, job: Job<Body>, reason: DeadLetter['reason'], error?: unknown): Promise<void> {
    try {
      const { body, sentAt } = job;
      const letter = { id: letterId(job), body, reason, ...describe(error), sentAt, failedAt: Date.now() };
      await inbox.add(letter);
      await onDeadLetter?.(letter);
      message.ack();
    } catch (inboxError) {
      console.error(`message ${job.id} could not be put in the inbox, so it stays in the queue:`, inboxError);
      await putBack(message, job, INBOX_DOWN_MS);
    }
  }

  /** A malformed body, which `idOf` cannot name, is just what the inbox is for. */
  function letterId({ id, body }: Job<Body>): string {
    try {
      const name = idOf?.(body);
      return typeof name === 'string' && name !== '' ? name : id;
    } catch {
      return id;
    }
  }

  return async (batch, _env, invocation) => {
    const waiting = [...batch.messages];
    async function work(): Promise<void> {
      for (let message = waiting.shift(); message; message = waiting.shift()) {
        const job = jobOf<Body>(message);
        await (batch.queue === deadLetterQueue ? bury(message, job, 'undelivered') : deliver(message, job, invocation));
      }
    }
    await Promise.all(Array.from({ length: Math.min(concurrency, waiting.length) }, work));
  };
}

function describe(error: unknown): Pick<DeadLetter, 'error' | 'class' | 'report'> {
  if (error instanceof PolicyError) return { error: error.message, class: error.class, report: error.report };
  return error === undefined ? {} : { error: String(error).slice(0, MAX_ERROR_LENGTH) };
}
