// Checks for the options that never reach the core. It checks the rest.

import type { HostOptions } from './types.ts';

export type Check = [test: (value: unknown) => boolean, what: string];

const hasMethods = (value: unknown, ...names: string[]): boolean =>
  names.every((name) => typeof (value as Record<string, unknown> | null)?.[name] === 'function');

export const FUNCTION: Check = [(value) => typeof value === 'function', 'a function'];
export const TEXT: Check = [(value) => typeof value === 'string' && value.trim() !== '', 'a string that is not empty'];
export const OBJECT: Check = [
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
  'an object',
];
export const CLOCK: Check = [(value) => hasMethods(value, 'now', 'setTimeout', 'clearTimeout'), 'a Clock'];

export const HOST_CHECKS: Record<keyof HostOptions, Check> = {
  accept: FUNCTION,
  shrink: FUNCTION,
  consent: FUNCTION,
  lastResort: FUNCTION,
  rewrite: FUNCTION,
  waitUntil: FUNCTION,
  onEvent: FUNCTION,
  fetch: FUNCTION,
  key: TEXT,
  request: [(value) => typeof value !== 'function' && typeof value !== 'symbol', 'JSON'],
  store: [(value) => hasMethods(value, 'get', 'set', 'swap'), 'a Store, with get, set and swap'],
  signal: [(value) => hasMethods(value, 'addEventListener'), 'an AbortSignal'],
};

function show(value: unknown): string {
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'an array' : 'an object';
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 60)) : String(value);
}

export function check(path: string, value: unknown, [test, what]: Check): void {
  if (!test(value)) throw new TypeError(`${path} must be ${what}, but is ${show(value)}`);
}

/** JSON would drop a function and turn NaN into null, and the core could then not name them. */
export function optionsJson(options: unknown): string {
  return JSON.stringify(options, (_name, value) => {
    const isLost =
      typeof value === 'number' ? !Number.isFinite(value) : /^(function|bigint|symbol)$/.test(typeof value);
    return isLost ? { $: show(value) } : value;
  });
}
