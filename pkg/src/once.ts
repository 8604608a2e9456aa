import type { Done } from './core/actions.ts';
import { fromCore } from './core/json.ts';
import { Op } from './generated/core.js';
import { INTERFACES } from './generated/types.ts';
import { operate } from './host/background.ts';
import { Call } from './host/call.ts';
import { readValue, writeValue } from './host/recorded.ts';
import { check, FUNCTION, TEXT } from './options/check.ts';
import type { Context } from './options/context.ts';

/** `unknown` means that the effect was begun and never finished. It is not run again: a person must `settle` it. */
export type OnceResult<Value> = { status: 'done' | 'replayed'; value: Value } | { status: 'unknown'; value: undefined };

function requireStore(context: Context, key: string): void {
  check('key', key, TEXT);
  if (!context.host.store) {
    throw new TypeError(
      'once needs a `store` that outlives this process, or a crash would repeat the effect (memoryStore() will do for tests)',
    );
  }
}

class OnceCall<Value> extends Call {
  readonly #effect: () => unknown;
  readonly #resolve: (result: OnceResult<Value>) => void;
  readonly #reject: (error: unknown) => void;

  constructor(
    context: Context,
    effect: () => unknown,
    resolve: (result: OnceResult<Value>) => void,
    reject: (error: unknown) => void,
  ) {
    super(context);
    this.#effect = effect;
    this.#resolve = resolve;
    this.#reject = reject;
    this.begin(INTERFACES.indexOf('once'), [0, 0], undefined);
  }

  protected send(): void {}

  protected override effect(): unknown {
    return this.#effect();
  }

  protected record(): string {
    return writeValue(this.supplied);
  }

  protected finish(done: Done, error: unknown): void {
    if (done.op === Op.Failed) return this.#reject(error);
    if (done.op === Op.Unknown) return this.#resolve({ status: 'unknown', value: undefined });
    if (done.op !== Op.Recorded) return this.#resolve({ status: 'done', value: this.supplied as Value });
    try {
      this.#resolve({ status: 'replayed', value: readValue(done.text) });
    } catch (cause) {
      this.#reject(this.damaged(done.report, cause));
    }
  }
}

export function once<Value>(
  context: Context,
  key: string,
  effect: () => Value | PromiseLike<Value>,
): Promise<OnceResult<Value>> {
  return new Promise((resolve, reject) => {
    requireStore(context, key);
    check('effect', effect, FUNCTION);
    new OnceCall({ ...context, host: { ...context.host, key } }, effect, resolve, reject);
  });
}

export async function settle(context: Context, key: string, value: unknown): Promise<void> {
  requireStore(context, key);
  const { engine, clock } = context.runtime;
  await operate(
    context,
    fromCore(engine.core.settlement(clock.now(), engine.idOf(context.profile), key, writeValue(value))),
  );
}
