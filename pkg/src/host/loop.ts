import type { Action, Commit, Done, Hold, Question, Send } from '../core/actions.ts';
import { describeThrown, headerLines } from '../core/describe.ts';
import type { Engine } from '../core/engine.ts';
import { Op, Shortcut, Signal, Tidings } from '../generated/core.js';
import type { Reason } from '../generated/types.ts';
import type { Context } from '../options/context.ts';
import { Attempt, discard, type Source } from './attempt.ts';
import { keepAlive, share, tell } from './background.ts';
import type { Without } from './functions.ts';
import { isOffline, whenOnline } from './network.ts';

/** The one host loop. It carries out the core's actions, feeds back what comes of them, and decides nothing. */
export abstract class Loop {
  protected readonly context: Context;
  protected readonly engine: Engine;
  protected readonly handle: number;
  /** The time of the last step. */
  protected now: number;
  /** The attempt whose answer the caller gets. */
  protected winner: Attempt | undefined;
  readonly #attempts: Attempt[] = [];
  #actions: Action[] = [];
  #busy = false;
  #ended = false;
  #offline = false;
  #timer: unknown;
  #cleanUps: (() => void)[] | undefined;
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
  protected abstract answer(question: Question): void;
  protected abstract conclude(done: Done, cancelled: { reason: unknown } | undefined): void;

  protected commit(_action: Commit): void {}
  protected hold(_attempt: Attempt, _piece: Hold): void {}
  protected deliver(_attempt: Attempt, _keep: number): void {}
  protected passText(_escaped: string): void {}
  protected reset(): void {}
  protected wait(_untilMs: number, _reason: Reason): void {}
  protected beforeTick(): void {}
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
    const { runtime } = this.context;
    switch (action.op) {
      case Op.Send:
        return this.#send(action);
      case Op.Abort:
        return this.attempt(action.attempt).abort(this.#cancelled?.reason);
      case Op.Wake:
        this.#stopTimer();
        this.#timer = runtime.clock.setTimeout(() => this.tick(), action.delayMs);
        return;
      case Op.Wait:
        if (action.reason === 'offline') this.#atEnd(whenOnline(() => this.#checkNetwork()));
        return this.wait(action.untilMs, action.reason);
      case Op.Hold:
        return this.hold(this.attempt(action.attempt), action);
      case Op.Commit:
        this.winner = this.attempt(action.attempt);
        return this.commit(action);
      case Op.Deliver:
        return this.deliver(this.attempt(action.attempt), action.keep);
      case Op.Reset:
        this.winner = undefined;
        return this.reset();
      case Op.Share:
        return keepAlive(this.context, share(this.context, action.ticket, action.operation));
      case Op.Event:
        return tell(this.context, action.event);
      case Op.Answer:
      case Op.Recorded:
      case Op.Partial:
      case Op.Unknown:
      case Op.Failed:
        return this.#end(action);
      default:
        this.answer(action);
    }
  }

  protected attempt(number: number): Attempt {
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

  #end(done: Done): void {
    this.#ended = true;
    this.#stopTimer();
    if (this.#cleanUps) for (const cleanUp of this.#cleanUps) cleanUp();
    for (const attempt of this.#attempts) attempt.linger(this.context.runtime.clock);
    this.conclude(done, this.#cancelled);
  }

  protected get isCancelled(): boolean {
    return this.#cancelled !== undefined;
  }
}
