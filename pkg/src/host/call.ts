import type { Action, Commit, Done, Failure, Hold, Send } from '../core/actions.ts';
import { describeThrown, headerLines } from '../core/describe.ts';
import type { Engine } from '../core/engine.ts';
import { type PolicyError, UsageError } from '../errors.ts';
import { Op, Shortcut, Signal, Tidings } from '../generated/core.js';
import type { Reason, Report, StoreOp } from '../generated/types.ts';
import type { Context } from '../options/context.ts';
import type { Json } from '../options/types.ts';
import { Attempt, discard, type Source } from './attempt.ts';
import { keepAlive, operate, share, tell } from './background.ts';
import { causeOf, damaged, policyError } from './failure.ts';
import type { Without } from './functions.ts';
import { isOffline, whenOnline } from './network.ts';

/**
 * The one host loop. It carries out the core's actions, feeds back what comes of them, and decides nothing.
 * Each interface extends it with how an attempt is sent and how an answer is handed over.
 */
export abstract class Call {
  protected readonly context: Context;
  protected readonly engine: Engine;
  protected readonly handle: number;
  /** The time of the last step. */
  protected now: number;
  /** The attempt whose answer the caller gets. */
  protected winner: Attempt | undefined;
  /** What `lastResort` or the side effect gave. */
  protected supplied: unknown;
  /** The requests that `shrink` has cut, by target. */
  protected shrunk: Map<number, Json> | undefined;
  readonly #attempts: Attempt[] = [];
  #actions: Action[] = [];
  #busy = false;
  #ended = false;
  #offline = false;
  #timer: unknown;
  #cleanUps: (() => void)[] | undefined;
  #storing: Promise<unknown> | undefined;
  #storeError: unknown;
  /** What a side effect threw, or what was wrong with a last resort. It outranks the attempts as a cause. */
  #cause: { error: unknown } | undefined;
  #cancelled: { reason: unknown } | undefined;

  /** `handle` is given for a call that the core has opened already. */
  constructor(context: Context, handle?: number) {
    const { engine, clock } = context.runtime;
    this.context = context;
    this.engine = engine;
    this.now = clock.now();
    this.handle = handle ?? engine.core.open(this.now, engine.idOf(context.profile), context.scope?.id ?? 0);
  }

  protected abstract send(attempt: Attempt, action: Send): void;
  /** `error` is what to throw, if the call has failed. */
  protected abstract finish(done: Done, error: unknown): void;
  /** The answer as text for the store. It throws if the answer cannot be kept. */
  protected abstract record(): string | Promise<string>;

  protected commit(_action: Commit): void {}
  protected hold(_attempt: Attempt, _piece: Hold): void {}
  protected deliver(_attempt: Attempt, _keep: number): void {}
  protected passText(_escaped: string): void {}
  protected reset(): void {}
  protected wait(_untilMs: number, _reason: Reason): void {}
  protected beforeTick(): void {}
  protected effect(): unknown {
    return undefined;
  }
  /** The answer as `accept` gets it. */
  protected answerOf(attempt: Attempt): unknown {
    return attempt.value;
  }
  /** The request as `shrink` and `rewrite` get it: a copy that they may change. */
  protected requestCopy(target: number): Json {
    return structuredClone(this.shrunk?.get(target) ?? this.context.host.request);
  }
  protected requestJson(request: Json): string {
    return JSON.stringify(request);
  }
  protected lastResort(error: PolicyError): unknown {
    return this.context.host.lastResort?.(error);
  }
  /** Whether the caller is ready for more of this attempt. */
  protected wantsMore(_attempt: Attempt): boolean {
    return true;
  }

  /** Starts a call of any interface but `fetch`. `more` are further hooks. */
  protected begin(kind: number, without: Without, request: string | undefined, more = 0): void {
    const { engine, context } = this;
    const { key } = context.host;
    this.attend(key);
    this.perform(
      engine.core.begin(
        this.now,
        this.handle,
        kind,
        context.hooks | more,
        without[0],
        without[1],
        key,
        engine.put(request),
      ),
    );
  }

  /** Takes over a first attempt that was sent directly, and the timer that was set with it. */
  protected adopt(attempt: Attempt, timer: unknown): void {
    this.#attempts.push(attempt);
    this.#timer = timer;
    this.attend(undefined);
  }

  /** Follows the caller's signals. If one has aborted already, the call is over before it begins. */
  protected attend(key: string | undefined, ownSignal?: AbortSignal | null): void {
    const { signal, waitUntil } = this.context.host;
    // A keyed call is seen through for those who wait on it, even if its own client leaves.
    if (key !== undefined && waitUntil) keepAlive(this.context, new Promise<void>((done) => this.#atEnd(done)));
    if (signal) this.#follow(signal);
    if (ownSignal && !this.#ended) this.#follow(ownSignal);
  }

  #follow(signal: AbortSignal): void {
    const cancel = (): void => this.cancel(signal.reason);
    if (signal.aborted) return cancel();
    signal.addEventListener('abort', cancel);
    this.#atEnd(() => signal.removeEventListener('abort', cancel));
  }

  protected cancel(reason: unknown): void {
    this.#cancelled ??= { reason };
    this.signal(Signal.Cancel);
  }

  protected time(): number {
    this.now = this.context.runtime.clock.now();
    return this.now;
  }

  protected signal(signal: Signal, number = 0): void {
    this.perform(this.engine.core.signal(this.time(), this.handle, signal, number));
  }

  protected report(attempt: Attempt, tidings: Tidings, data?: string | Uint8Array): void {
    if (!attempt.over)
      this.perform(this.engine.core.news(this.time(), this.handle, attempt.number, tidings, this.engine.put(data)));
  }

  protected threw(attempt: Attempt, error: unknown): void {
    if (attempt.over) return;
    attempt.thrown = { error };
    this.#checkNetwork();
    this.report(attempt, Tidings.Threw, describeThrown(error));
  }

  /** Reports a Response's head, and then reads its body. */
  protected receive(attempt: Attempt, response: Response): void {
    const source = response.body?.getReader();
    attempt.response = response;
    if (!attempt.over) {
      const length = this.engine.put(headerLines(response.headers));
      this.perform(this.engine.core.head(this.time(), this.handle, attempt.number, response.status, length));
    }
    if (source) this.drain(attempt, source);
    else this.report(attempt, Tidings.Closed);
  }

  protected drain(attempt: Attempt, source: Source): void {
    if (attempt.over) return discard(source);
    attempt.source = source;
    this.readOn(attempt);
  }

  /** Reads for as long as the caller keeps up. */
  protected readOn(attempt: Attempt): void {
    if (attempt.reading || !attempt.source || attempt.over || !this.wantsMore(attempt)) return;
    attempt.reading = true;
    attempt.onRead ??= ({ done, value }): void => {
      attempt.reading = false;
      if (done) {
        attempt.source = undefined;
        attempt.drained = true;
        return this.report(attempt, Tidings.Closed);
      }
      try {
        if (!attempt.over) this.take(attempt, value);
        this.readOn(attempt);
      } catch (error) {
        this.threw(attempt, error);
      }
    };
    attempt.onError ??= (error): void => this.threw(attempt, error);
    attempt.source.read().then(attempt.onRead, attempt.onError);
  }

  /** Takes in one chunk or event of an attempt's source. */
  protected take(attempt: Attempt, chunk: unknown): void {
    attempt.held.push(chunk);
    this.report(attempt, Tidings.Bytes, chunk as Uint8Array);
  }

  /** An action may cause a further step, whose actions then wait their turn. */
  protected perform(address: number): void {
    const actions = this.#actions;
    // These follow a read, never an action, so nothing is waiting its turn.
    if (address === Shortcut.Deliver) return this.deliver(this.winner as Attempt, 0);
    if (address === Shortcut.Text) {
      const text = this.engine.core.take();
      this.deliver(this.winner as Attempt, 0);
      return this.passText(text);
    }
    this.engine.actions.read(address, actions);
    if (this.#busy) return;
    this.#busy = true;
    try {
      for (let next = 0; next < actions.length; next++) this.#carryOut(actions[next] as Action);
    } finally {
      this.#actions = [];
      this.#busy = false;
    }
  }

  #carryOut(action: Action): void {
    const { runtime, host } = this.context;
    switch (action.op) {
      case Op.Send:
        return this.#send(action);
      case Op.Abort:
        return this.#attempt(action.attempt).abort(this.#cancelled?.reason);
      case Op.Wake:
        this.#stopTimer();
        this.#timer = runtime.clock.setTimeout(() => this.tick(), action.delayMs);
        return;
      case Op.Wait:
        if (action.reason === 'offline') this.#atEnd(whenOnline(() => this.#checkNetwork()));
        return this.wait(action.untilMs, action.reason);
      case Op.Hold:
        return this.hold(this.#attempt(action.attempt), action);
      case Op.Commit:
        this.winner = this.#attempt(action.attempt);
        return this.commit(action);
      case Op.Deliver:
        return this.deliver(this.#attempt(action.attempt), action.keep);
      case Op.Reset:
        this.winner = undefined;
        return this.reset();
      case Op.Accept:
        return this.#judge(this.#attempt(action.attempt));
      case Op.Consent: {
        const change = { from: runtime.destination(action.from).target, to: runtime.destination(action.to).target };
        return ask(
          () => host.consent?.(change),
          (answer) => this.signal(Signal.Consented, answer?.value ? 1 : 0),
        );
      }
      case Op.Shrink:
        return this.#shrink(action.target);
      case Op.LastResort:
        return this.#supply(() => this.lastResort(this.#errorOf(action.failure, action.report)));
      case Op.Effect:
        return this.#supply(() => this.effect(), true);
      case Op.Record:
        return ask(
          () => this.record(),
          (text) => this.signal(Signal.Recorded, this.engine.put(text?.value)),
        );
      case Op.Store:
        return this.#store(action.ticket, action.operation);
      case Op.Share:
        return keepAlive(this.context, share(this.context, action.ticket, action.operation));
      case Op.Event:
        return tell(this.context, action.event);
      default:
        this.#end(action);
    }
  }

  #attempt(number: number): Attempt {
    return this.#attempts[number - 1] as Attempt;
  }

  #send(action: Send): void {
    const attempt = new Attempt(action, this.context.runtime.destination(action.target));
    this.#attempts.push(attempt);
    // A listener may have cancelled the call since the core decided on this.
    if (this.#cancelled) return;
    try {
      this.send(attempt, action);
    } catch (error) {
      this.threw(attempt, error);
    }
  }

  protected tick(): void {
    this.#timer = undefined;
    this.beforeTick();
    this.#checkNetwork();
    if (!this.#ended) this.signal(Signal.Tick);
  }

  #checkNetwork(): void {
    if (this.#offline === isOffline()) return;
    this.#offline = !this.#offline;
    this.signal(Signal.Online, this.#offline ? 0 : 1);
  }

  #stopTimer(): void {
    if (this.#timer !== undefined) this.context.runtime.clock.clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #atEnd(cleanUp: () => void): void {
    this.#cleanUps ??= [];
    this.#cleanUps.push(cleanUp);
  }

  #judge(attempt: Attempt): void {
    ask(
      () => this.context.host.accept?.(this.answerOf(attempt)),
      (verdict, error) => {
        if (!verdict) attempt.thrown = { error };
        this.perform(
          this.engine.core.news(this.time(), this.handle, attempt.number, Tidings.Accepted, verdict?.value ? 1 : 0),
        );
      },
    );
  }

  #shrink(target: number): void {
    const shrink = async (): Promise<string | undefined> => {
      const smaller = await this.context.host.shrink?.(
        this.requestCopy(target),
        this.context.runtime.destination(target).target,
      );
      this.shrunk = (this.shrunk ?? new Map()).set(target, smaller);
      return smaller == null ? undefined : this.requestJson(smaller);
    };
    ask(shrink, (json) => this.signal(Signal.Shrunk, this.engine.put(json?.value)));
  }

  #supply(source: () => unknown, isCause = false): void {
    ask(source, (answer, error) => {
      if (!answer && (isCause || error instanceof UsageError)) this.#cause = { error };
      this.supplied = answer?.value;
      this.signal(Signal.Supplied, answer ? 1 : 0);
    });
  }

  /** A call's operations run in order: a release must not overtake its own claim. */
  #store(ticket: number, operation: StoreOp): void {
    const answer = (answered: boolean, found?: string): void =>
      this.perform(this.engine.core.stored(this.time(), this.handle, ticket, answered, found));
    const start = (): Promise<string | undefined> => operate(this.context, operation);
    this.#storing = (this.#storing?.then(start) ?? start()).then(
      (found) => answer(true, found),
      (error) => {
        this.#storeError = error;
        answer(false);
      },
    );
    keepAlive(this.context, this.#storing);
  }

  #errorOf(failure: Failure, report: Report): PolicyError {
    if (failure.class === 'store') return policyError(failure, report, this.#storeError);
    const blamed = this.blamed(failure);
    return policyError(failure, report, this.#cause ? this.#cause.error : blamed && causeOf(blamed, failure));
  }

  protected damaged(report: Report, cause: unknown): PolicyError {
    return damaged(report, cause);
  }

  /** The attempt whose reply is the cause of a failure. */
  protected blamed(failure: Failure): Attempt | undefined {
    return failure.blamed === undefined ? undefined : this.#attempt(failure.blamed);
  }

  #end(done: Done): void {
    this.#ended = true;
    this.#stopTimer();
    if (this.#cleanUps) for (const cleanUp of this.#cleanUps) cleanUp();
    for (const attempt of this.#attempts) attempt.linger(this.context.runtime.clock);
    const cancelled = done.op === Op.Failed && done.failure.class === 'cancelled' && this.#cancelled;
    this.finish(
      done,
      cancelled ? cancelled.reason : done.op === Op.Failed ? this.#errorOf(done.failure, done.report) : undefined,
    );
  }

  protected get isCancelled(): boolean {
    return this.#cancelled !== undefined;
  }
}

/** Runs one of the caller's hooks, which may throw, reject or take its time. */
function ask<T>(
  hook: () => T | PromiseLike<T>,
  then: (answer: { value: T } | undefined, error?: unknown) => void,
): void {
  new Promise<T>((resolve) => resolve(hook())).then(
    (value) => then({ value }),
    (error) => then(undefined, error),
  );
}
