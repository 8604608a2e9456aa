import { fromCore } from './core/json.ts';
import { fetchFor, type PolicyFetch } from './fetch/index.ts';
import type { Core } from './generated/core.js';
import type { ScopeLimits } from './generated/types.ts';
import { carryOut, keepAlive } from './host/background.ts';
import type { Functions } from './host/functions.ts';
import { type OnceResult, once, settle } from './once.ts';
import { check, OBJECT, optionsJson, TEXT } from './options/check.ts';
import { type Context, derive } from './options/context.ts';
import type { Options } from './options/types.ts';
import { type Result, RunCall } from './run.ts';
import { type Stats, toStats } from './stats.ts';
import { type StreamEvent, type Streamed, stream } from './stream.ts';

/** Older Workers runtimes have none. There a scope without a deadline is dropped when the core's limit is reached. */
let forgottenScopes: FinalizationRegistry<[Core, number]> | undefined;

/** For the package's other entry points. */
export let contextOf: (policy: Policy) => Context;

/** Makes calls that survive their providers' failures. All policies derived from one share its targets' health. */
export class Policy {
  readonly #context: Context;
  #fetch: PolicyFetch | undefined;

  static {
    contextOf = (policy) => {
      check('policy', policy, [(value) => value instanceof Policy, 'what createPolicy returns']);
      return policy.#context;
    };
  }

  /** @internal Use `createPolicy`. */
  constructor(context: Context) {
    this.#context = context;
  }

  /** A drop-in `fetch` for the openai, Anthropic and Google SDKs. Reading it throws if the chain mixes wire formats. */
  get fetch(): PolicyFetch {
    this.#fetch ??= fetchFor(this.#context);
    return this.#fetch;
  }

  /** Runs any async call. What it returns is classified as well as what it throws. */
  run<Given extends Functions<unknown>, Options_ extends Options = Options>(
    functions: Given,
    options?: Options_,
  ): Promise<Result<ValueOf<Given> | LastResortOf<Options_>>> {
    return new Promise((resolve, reject) => RunCall.start(derive(this.#context, options), functions, resolve, reject));
  }

  /** Streams an answer as events, from targets in any mix of formats. A failure throws, and has no `end`. */
  stream(
    functions: Functions<Streamed | PromiseLike<Streamed>>,
    options?: Options,
  ): AsyncIterableIterator<StreamEvent> {
    return stream(derive(this.#context, options), functions);
  }

  /** A policy with further options. */
  with(options: Options): Policy {
    return new Policy(derive(this.#context, options));
  }

  /** A policy whose calls share these limits, within those of any scope that this one is in. */
  scope(limits: ScopeLimits): Policy {
    check('scope', limits, OBJECT);
    const { runtime, scope: parent } = this.#context;
    const { core } = runtime.engine;
    const scope = { id: core.open_scope(runtime.clock.now(), parent?.id ?? 0, optionsJson(limits)), parent };
    forgottenScopes ??=
      globalThis.FinalizationRegistry && new FinalizationRegistry(([owner, id]) => owner.close_scope(id));
    forgottenScopes?.register(scope, [core, scope.id]);
    return new Policy({ ...this.#context, isPlain: false, scope });
  }

  /** Runs a side effect at most once for its key, across instances and crashes. It needs a `store`. */
  once<Value>(key: string, effect: () => Value | PromiseLike<Value>): Promise<OnceResult<Value>> {
    return once(this.#context, key, effect);
  }

  /** Records what a person found out about an `unknown` effect. From then on `once` replays `value`. */
  settle(key: string, value: unknown): Promise<void> {
    return settle(this.#context, key, value);
  }

  /** Takes a target out of use until `reset`. */
  forceOpen(name: string): void {
    this.#operate(name, true);
  }

  /** Closes a target's breaker, and lifts its benches. */
  reset(name: string): void {
    this.#operate(name, false);
  }

  /** How long until any target of the chain would take a call: 0 unless all are open, benched or paced. */
  readyInMs(): number {
    const context = this.#context;
    const { engine, clock } = context.runtime;
    keepAlive(
      context,
      carryOut(context, engine.core.refresh(clock.now(), engine.idOf(context.profile), context.hooks)),
    );
    return engine.core.ready_in(clock.now(), engine.idOf(context.profile));
  }

  stats(): Stats {
    const { engine, clock } = this.#context.runtime;
    return toStats(fromCore(engine.core.stats(clock.now())));
  }

  #operate(name: string, open: boolean): void {
    check('name', name, TEXT);
    const context = this.#context;
    const { engine, clock } = context.runtime;
    keepAlive(context, carryOut(context, engine.core.operate(clock.now(), context.hooks, name, open)));
  }
}

type Returned<Function_> = Function_ extends (...input: never[]) => infer Value ? Awaited<Value> : never;
type ValueOf<Given> = Given extends (...input: never[]) => unknown ? Returned<Given> : Returned<Given[keyof Given]>;
type LastResortOf<Given extends Options> = Options extends Given ? never : Returned<Given['lastResort']>;
