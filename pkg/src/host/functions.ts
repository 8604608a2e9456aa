// What `run` and `stream` have in common: attempts that are calls to the caller's own functions.

import type { Send } from '../core/actions.ts';
import { check, FUNCTION, OBJECT } from '../options/check.ts';
import type { Context } from '../options/context.ts';
import type { Json, Target } from '../options/types.ts';
import type { Attempt as HostAttempt } from './attempt.ts';

/** What the caller's function is given. */
export interface Attempt {
  target: Target;
  /** Aborts when this attempt is given up. */
  signal: AbortSignal;
  /** Counts from 1. */
  number: number;
  /** The time left to the deadline. */
  remainingMs: number;
  key: string | undefined;
  /** The `request` option, after `shrink` and `rewrite`. */
  request: Json;
  /** Request options for an SDK, whose own retries must be off. */
  options: { signal: AbortSignal; maxRetries: 0 };
}

/** One function for all targets, or one for each by its name. A target with none is left out. */
export type Functions<Result> = ((attempt: Attempt) => Result) | Record<string, (attempt: Attempt) => Result>;

/** Targets to leave out, as the low and high halves of a set of bits. */
export type Without = readonly [number, number];
const NONE_LEFT_OUT: Without = [0, 0];

export function targetsWithout({ runtime, profile }: Context, byName: Record<string, unknown>): Without {
  const names = runtime.destinations.map(({ target }) => target.name);
  const stranger = Object.keys(byName).find((name) => !names.includes(name));
  if (stranger !== undefined)
    throw new TypeError(`no target is named "${stranger}"; the targets are: ${names.join(', ')}`);
  const chain = runtime.engine.core.chain(runtime.engine.idOf(profile));
  const lacking = chain.filter((index) => !Object.hasOwn(byName, names[index] as string));
  if (lacking.length === chain.length) throw new TypeError('none of the targets that were given is in the chain');
  const half = (which: number): number =>
    lacking.reduce((bits, index) => (index >> 5 === which ? bits | (1 << index) : bits), 0);
  return [half(0) >>> 0, half(1) >>> 0];
}

/** Checks a call's arguments, and returns what the core needs of them. */
export function prepare(context: Context, functions: Functions<unknown>): [Without, string | undefined] {
  const { runtime, host, profile } = context;
  if (host.request === undefined && runtime.engine.core.serves_stale(runtime.engine.idOf(profile))) {
    throw new TypeError('staleMs needs the `request` option here, to tell which answer belongs to which request');
  }
  const request = host.request === undefined ? undefined : strictJson(host.request, 'request');
  if (typeof functions === 'function') return [NONE_LEFT_OUT, request];
  check('the first argument', functions, [
    (value) => OBJECT[0](value) && !(value instanceof Promise),
    'a function, or an object with one for each target',
  ]);
  for (const [name, each] of Object.entries(functions)) check(`the function for ${name}`, each, FUNCTION);
  return [targetsWithout(context, functions), request];
}

/** JSON would write any Map, Blob or Response as `{}`, and two different ones would pass for the same. */
export function strictJson(value: unknown, what: string): string {
  return JSON.stringify(value, (_name, part) => {
    const kind =
      typeof part === 'object' && part !== null ? Object.prototype.toString.call(part).slice(8, -1) : 'Object';
    if (kind !== 'Object' && kind !== 'Array') throw new TypeError(`${what} must be JSON, but holds a ${kind}`);
    return part;
  });
}

export function attemptFor(
  target: Target,
  signal: AbortSignal,
  number: number,
  remainingMs: number,
  key?: string,
  request?: Json,
): Attempt {
  return { target, signal, number, remainingMs, key, request, options: { signal, maxRetries: 0 } };
}

export function invoke<Result>(
  { host }: Context,
  functions: Functions<Result>,
  { destination: { target }, controller: { signal }, number }: HostAttempt,
  { remainingMs }: Send,
  shrunk: Json,
): Result | Promise<Result> {
  const call = typeof functions === 'function' ? functions : (functions[target.name] as (attempt: Attempt) => Result);
  const request = shrunk ?? host.request;
  const attempt = attemptFor(target, signal, number, remainingMs, host.key, request);
  const rewrite = target.rewrite ?? host.rewrite;
  if (!rewrite || request === undefined) return call(attempt);
  const copy = structuredClone(request);
  return Promise.resolve(rewrite(copy, target)).then((rewritten) => {
    signal.throwIfAborted();
    return call({ ...attempt, request: rewritten ?? copy });
  });
}

export function isResponse(value: unknown): value is Response {
  const response = value as Partial<Response> | undefined;
  return typeof response?.arrayBuffer === 'function' && typeof response.status === 'number';
}
