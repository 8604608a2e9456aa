import { check, FUNCTION, OBJECT, optionsJson, TEXT } from './check.ts';
import type { Target } from './types.ts';

/** A target as the host uses it. Its secrets go to the core only to be hashed. */
export interface Destination {
  /** The caller's own object, which hooks and attempts are given. */
  readonly target: Target;
  readonly apiKey?: string | undefined;
  /** The key as `authorization` has it. */
  readonly bearer?: string | undefined;
  readonly headers?: readonly [string, string][];
}

/** Stands for wherever the caller sent a call. */
export const ANYWHERE: Destination = { target: { name: 'default' } };

/** An absent value is fine. One that is written out and empty is nearly always an unset environment variable. */
function requireIfPresent(target: Target, path: string, field: 'apiKey' | 'baseURL'): string | undefined {
  if (!(field in target)) return undefined;
  const value: unknown = target[field];
  if (typeof value === 'string' && value.trim() !== '') return value.trim();
  const state =
    value == null || typeof value === 'string'
      ? 'is not set. Is its environment variable missing?'
      : 'must be a string';
  throw new TypeError(`${path}.${field}, of the target "${String(target.name)}", ${state}`);
}

function normalize(path: string, baseURL: string): string {
  const url = URL.canParse(baseURL) ? new URL(baseURL) : undefined;
  if (url?.username || url?.password)
    throw new TypeError(`${path} must not hold a user or password: use apiKey or headers`);
  check(path, baseURL.replace(/^.*@|[?#].*/g, ''), [
    () => /^https?:$/.test(url?.protocol ?? ''),
    'an http or https URL',
  ]);
  return (url as URL).href;
}

/** The platform's own complaint would quote the value, which is a secret. */
function headerList(path: string, headers: HeadersInit): [string, string][] {
  const unset = Object.entries(headers).find(([, value]) => value == null);
  if (unset) throw new TypeError(`${path}.${unset[0]} is not set. Is its environment variable missing?`);
  try {
    return [...new Headers(headers)];
  } catch {
    throw new TypeError(`${path} is not valid in an HTTP header`);
  }
}

function prepare(target: Target, path: string): [Destination, object] {
  check(path, target, OBJECT);
  const { apiKey: _apiKey, headers: given, rewrite, idempotencyHeader, ...spec } = target;
  const apiKey = requireIfPresent(target, path, 'apiKey');
  const baseURL = requireIfPresent(target, path, 'baseURL');
  if (apiKey) headerList(`${path}.apiKey`, { key: apiKey });
  if (rewrite !== undefined) check(`${path}.rewrite`, rewrite, FUNCTION);
  if (idempotencyHeader !== undefined) {
    check(`${path}.idempotencyHeader`, idempotencyHeader, TEXT);
    headerList(`${path}.idempotencyHeader`, { [idempotencyHeader]: '' });
  }
  const headers = headerList(`${path}.headers`, given ?? {});
  const secrets = headers.filter(([name]) => isCredential(name));
  const credential = apiKey || secrets.length > 0 ? JSON.stringify([apiKey, secrets]) : undefined;
  return [
    { target, apiKey, bearer: apiKey && `Bearer ${apiKey}`, headers },
    { ...spec, baseURL: baseURL && normalize(`${path}.baseURL`, baseURL), credential },
  ];
}

/** Whether a header, named in lower case, says who is calling. */
export function isCredential(name: string): boolean {
  return /auth|key|token|secret|cookie|organization|project/.test(name) && !name.includes('idempotency');
}

/** Returns the host's part of each target, and the core's part of all as JSON. */
export function prepareTargets(targets: readonly Target[]): [Destination[], string] {
  check('targets', targets, [Array.isArray, 'an array']);
  const prepared = Array.from(targets, (target, index) => prepare(target, `targets[${index}]`));
  return [prepared.map(([destination]) => destination), optionsJson(prepared.map(([, spec]) => spec))];
}
