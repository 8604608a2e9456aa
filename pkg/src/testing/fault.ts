import type { FakeRequest } from './request.ts';

const REFUSALS = [
  'overloaded',
  'rate_limited',
  'quota',
  'context_length',
  'invalid_request',
  'auth',
  'model_not_found',
  'server_error',
] as const;
const BREAKS = ['error_event', 'stall', 'cut', 'quiet_end'] as const;
const BREAK_POINTS = ['before_content', 'after_content', 'mid_tool_call', 'before_end', 'after_end'] as const;
const TYPES: readonly string[] = [...REFUSALS, ...BREAKS, 'status', 'reset', 'hang', 'slow'];

/** An error that each provider words in its own way. */
export type RefusalKind = (typeof REFUSALS)[number];
export type BreakPoint = (typeof BREAK_POINTS)[number];

/** An HTTP error. `status`, `body` and `headers` replace the provider's usual ones. */
export interface Refusal {
  type: RefusalKind | 'status';
  status?: number;
  /** Text is sent as it is, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  retryAfterMs?: number;
  delayMs?: number;
}

/** A 200 whose body goes wrong. */
export interface Break {
  type: (typeof BREAKS)[number];
  /** By default `'after_content'`: half way through the answer. */
  at?: BreakPoint;
  /** What an `error_event` says. By default `'overloaded'`. */
  error?: RefusalKind;
  /** Makes a `stall` send pings instead of silence. */
  pingMs?: number;
  delayMs?: number;
}

/** Something that goes wrong with one call. `delayMs` passes before the fake does anything else. */
export type Fault =
  | Refusal
  | Break
  | { type: 'reset' | 'hang'; delayMs?: number }
  | { type: 'slow'; delayMs?: number /** Multiplies the time to each token. */; factor?: number };

/** A fault, its type alone, or an HTTP status. Anything falsy is a healthy call. */
export type FaultLike = Fault | Exclude<Fault['type'], 'status' | 'slow'> | number | false | null | undefined;

/** A standing fault, or a function that picks one for each request. */
export type FaultRule = FaultLike | ((request: FakeRequest) => FaultLike);

export function isBreak(fault: Fault | undefined): fault is Break {
  return (BREAKS as readonly unknown[]).includes(fault?.type);
}

export function isRefusal(fault: Fault): fault is Refusal {
  return fault.type === 'status' || (REFUSALS as readonly string[]).includes(fault.type);
}

/** Expands the short forms. A misspelt fault throws, since a test that injects nothing would pass. */
export function toFault(like: FaultLike): Fault | undefined {
  if (!like) return undefined;
  if (typeof like === 'number') return toFault({ type: 'status', status: like });
  const fault = (typeof like === 'string' ? { type: like } : like) as Fault;
  requireOneOf('fault', fault.type, TYPES);
  if (isBreak(fault)) {
    requireOneOf('at', fault.at ?? 'after_content', BREAK_POINTS);
    requireOneOf('error', fault.error ?? 'overloaded', REFUSALS);
  } else if (fault.type === 'status' && !(Number(fault.status) >= 200 && Number(fault.status) <= 599)) {
    throw new RangeError(`status (${fault.status}) must be from 200 to 599`);
  } else if (fault.type === 'slow' && fault.delayMs === undefined && fault.factor === undefined) {
    throw new TypeError('a slow fault needs delayMs or factor');
  }
  return fault;
}

export function pickFault(rule: FaultRule, request: FakeRequest): Fault | undefined {
  return toFault(typeof rule === 'function' ? rule(request) : rule);
}

export function requireOneOf(what: string, value: string, allowed: readonly string[]): void {
  if (!allowed.includes(value)) {
    throw new TypeError(`unknown ${what} ${JSON.stringify(value)}; expected one of ${allowed.join(', ')}`);
  }
}
