import type { Clock } from '../clock.ts';
import type { PolicyError } from '../errors.ts';
import type { Detail, Event, Settings, TargetSpec } from '../generated/types.ts';
import type { Store } from '../store/store.ts';

type Awaitable<T> = T | PromiseLike<T>;
// biome-ignore lint/suspicious/noExplicitAny: a hook's body or value has whatever shape the caller's provider gives it
export type Json = any;

/** What a listener is told. `id` is the call's correlation id. */
export type PolicyEvent = Detail & Omit<Event, 'detail'>;

/** Returns the request as this target needs it. It may also change `body` in place and return nothing. */
export type Rewrite = (body: Json, target: Target) => Awaitable<Json>;

/** A place where calls can go. Only `name` is required. */
export interface Target extends TargetSpec {
  /** It replaces the caller's key, and goes to this target alone. */
  apiKey?: string;
  /** Further headers for this target alone. */
  headers?: HeadersInit;
  rewrite?: Rewrite;
  /** The header in which to send the call's key, for a gateway that honours one. */
  idempotencyHeader?: string;
}

/** The options that stay in the host, because they are functions or objects of the caller's. */
export interface HostOptions {
  /** Judges a whole answer. If it returns false or throws, the attempt is `rejected`. */
  accept?: (value: Json) => Awaitable<boolean>;
  /** Returns a smaller request for a target that the request does not fit, or nothing if there is none. */
  shrink?: (body: Json, target: Target) => Awaitable<Json>;
  /** Is asked before a degraded target is used. */
  consent?: (change: { from: Target; to: Target }) => Awaitable<boolean>;
  /** Gives an answer when no target can. In `fetch` that is a Response, and in `stream` a text. */
  lastResort?: (error: PolicyError) => Awaitable<Json>;
  /** For targets that have no `rewrite` of their own. */
  rewrite?: Rewrite;
  /** Calls with the same key are answered once. */
  key?: string;
  /** For `run` and `stream`: JSON that stands for the request, which we cannot see. */
  request?: Json;
  /** Holds keys and stale answers, and shares health between instances. */
  store?: Store;
  signal?: AbortSignal;
  /** Keeps background work alive on Workers: `(work) => ctx.waitUntil(work)`. */
  waitUntil?: (work: Promise<unknown>) => void;
  onEvent?: (event: PolicyEvent) => void;
  /** What attempts are sent with. The default is the global `fetch`. */
  fetch?: (input: string, init: RequestInit) => Promise<Response>;
}

type Optional<T> = {
  [Name in keyof T]?: T[Name] extends (infer Item)[] | null ? readonly Item[] | T[Name] : Optional<T[Name]>;
};

/** Options cascade from `createPolicy` to `with` to the call. */
export interface Options extends Optional<Settings>, HostOptions {}

export interface PolicyOptions extends Options {
  /** In order of preference. Without any, each call goes where its caller sends it. */
  targets?: readonly Target[];
  /** The source of time and timers, for tests and simulations. */
  clock?: Clock;
  /** Makes the jitter repeatable, for tests and simulations. */
  seed?: number;
}
