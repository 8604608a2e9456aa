// What the two ends of a relay agree on. Each message is one line of JSON, as the data of a server-sent event.

import type { Class, Reason, Report } from '../generated/types.ts';
import type { Check } from '../options/check.ts';
import type { StreamEvent } from '../stream.ts';

/** In the query, because a header of our own would fail a CORS preflight. */
export const DEADLINE_PARAMETER = 'breakwater-deadline-ms';

/** A relay with nothing to say sends a comment this often, so that a page can tell a slow model from a dead line. */
export const HEARTBEAT_MS = 15_000;

/** Timers take no more. */
const LONGEST_MS = 2 ** 31 - 1;

export const DURATION: Check = [
  (value) => typeof value === 'number' && value >= 0 && value <= LONGEST_MS,
  'a number of milliseconds, from 0 to 2147483647',
];

export type Message =
  | Exclude<StreamEvent, { type: 'wait' }>
  /** The two ends' clocks differ, so it is the length of a wait that travels. */
  | { type: 'wait'; delayMs: number; reason: Reason }
  | { type: 'error'; message: string; class: Class; retryAfterMs?: number | undefined; report?: Report };
