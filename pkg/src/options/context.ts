import { type Clock, systemClock } from '../clock.ts';
import { Engine, type Profile } from '../core/engine.ts';
import { Hook } from '../generated/core.js';
import { memoryStore } from '../store/memory.ts';
import type { Store } from '../store/store.ts';
import { CLOCK, check, HOST_CHECKS, OBJECT, optionsJson } from './check.ts';
import { ANYWHERE, type Destination, prepareTargets } from './targets.ts';
import type { HostOptions, Options, PolicyOptions } from './types.ts';

/** What a policy shares with all that are derived from it. */
export class Runtime {
  readonly engine: Engine;
  readonly clock: Clock;
  readonly destinations: readonly Destination[];
  #defaultStore: Store | undefined;

  constructor(memory: WebAssembly.Memory, { targets = [], clock = systemClock, seed }: PolicyOptions) {
    check('clock', clock, CLOCK);
    if (seed !== undefined) check('seed', seed, [Number.isFinite, 'a number']);
    const [destinations, json] = prepareTargets(targets);
    this.engine = new Engine(memory, json, seed);
    this.clock = clock;
    this.destinations = destinations;
  }

  destination(index: number): Destination {
    return this.destinations[index] ?? ANYWHERE;
  }

  get defaultStore(): Store {
    this.#defaultStore ??= memoryStore({ clock: this.clock });
    return this.#defaultStore;
  }
}

/** The core forgets a scope when this object is collected, so a child keeps its parent's. */
export interface ScopeHandle {
  readonly id: number;
  readonly parent: ScopeHandle | undefined;
}

/** All the options in force, at one level of the cascade. */
export interface Context {
  readonly runtime: Runtime;
  readonly profile: Profile;
  readonly host: HostOptions;
  readonly hooks: number;
  /** It has no hook, key, request or scope. */
  readonly isPlain: boolean;
  readonly scope: ScopeHandle | undefined;
}

export function rootContext(memory: WebAssembly.Memory, options: PolicyOptions): Context {
  check('options', options, OBJECT);
  const { targets: _targets, clock: _clock, seed: _seed, ...cascading } = options;
  const runtime = new Runtime(memory, options);
  const profile = { levels: '{}', id: 0, epoch: -1 };
  return derive({ runtime, profile, host: {}, hooks: 0, isPlain: true, scope: undefined }, cascading);
}

/** Throws if an option is unknown or makes no sense. One that is `undefined` is left as it was. */
export function derive(parent: Context, options: Options | undefined): Context {
  if (options === undefined) return parent;
  check('options', options, OBJECT);
  const host: Record<string, unknown> = { ...parent.host };
  let settings: Record<string, unknown> | undefined;
  for (const name of Object.keys(options)) {
    const value = options[name as keyof Options];
    if (value === undefined) continue;
    if (Object.hasOwn(HOST_CHECKS, name)) {
      check(name, value, HOST_CHECKS[name as keyof HostOptions]);
      host[name] = value;
    } else {
      settings ??= {};
      settings[name] = value;
    }
  }
  const { runtime, scope } = parent;
  const profile = settings
    ? runtime.engine.profile(`${parent.profile.levels},${optionsJson(settings)}`)
    : parent.profile;
  const hooks = hookBits(host);
  const isPlain = hooks === 0 && !scope && host.key === undefined && host.request === undefined;
  return { runtime, profile, host, hooks, isPlain, scope };
}

function hookBits({ accept, shrink, consent, lastResort, onEvent, store }: HostOptions): number {
  const answers = (accept ? Hook.Accept : 0) | (lastResort ? Hook.LastResort : 0);
  const requests = (shrink ? Hook.Shrink : 0) | (consent ? Hook.Consent : 0);
  return answers | requests | (onEvent ? Hook.Events : 0) | (store ? Hook.SharedStore : 0);
}
