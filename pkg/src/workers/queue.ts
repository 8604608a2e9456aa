// What we use of Cloudflare Queues, and how a message keeps its history when it is sent again.

import type { TEXT } from '../options/check.ts';

export interface Producer {
  send(body: unknown, options?: { contentType?: 'json' | 'v8'; delaySeconds?: number }): Promise<unknown>;
}

export interface Message {
  readonly id: string;
  readonly timestamp: Date;
  readonly body: unknown;
  /** Counts from 1. */
  readonly attempts: number;
  ack(): void;
  retry(options?: { delaySeconds?: number }): void;
}

export interface Batch {
  readonly queue: string;
  readonly messages: readonly Message[];
}

export type Check = typeof TEXT;

export const PRODUCER: Check = [(value) => typeof (value as Producer)?.send === 'function', 'a queue binding'];

const ENVELOPE_VERSION = 1;
/** Twelve hours, which every version of Queues accepts. A longer wait is taken in several. */
const MAX_DELAY_SECONDS = 43_200;

/** A piece of work, over all the messages that have carried it. */
export interface Job<Body = unknown> {
  /** The id of the first message. */
  id: string;
  /** When that was sent. */
  sentAt: number;
  /** The deliveries that have failed. */
  failures: number;
  body: Body;
}

export function jobOf<Body>({ id, timestamp, attempts, body }: Message): Job<Body> {
  const envelope = body as { llmBreakwater?: number; job?: Job<Body> } | null | undefined;
  const first = { id, sentAt: timestamp.getTime(), failures: 0, body: body as Body };
  const job = (envelope?.llmBreakwater === ENVELOPE_VERSION && envelope.job) || first;
  return { ...job, failures: job.failures + attempts - 1 };
}

/** A new message starts with all its deliveries, which `retry()` would spend. */
export async function sendAgain(queue: Producer, job: Job, delayMs: number): Promise<void> {
  const contentType = isJson(job.body) ? 'json' : 'v8';
  await queue.send({ llmBreakwater: ENVELOPE_VERSION, job }, { contentType, ...delay(delayMs) });
}

export function delay(ms: number): { delaySeconds: number } {
  return { delaySeconds: Math.min(Math.max(Math.ceil(ms / 1000), 1), MAX_DELAY_SECONDS) };
}

/** Whether JSON keeps all of it. Queues also carry bytes, dates and maps. */
export function isJson(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'bigint';
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isPlain && Object.values(value).every(isJson);
}
