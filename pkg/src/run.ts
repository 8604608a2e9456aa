import type { Done, Send } from './core/actions.ts';
import { answerIn, describeValue } from './core/describe.ts';
import { UsageError } from './errors.ts';
import { Op, Tidings } from './generated/core.js';
import { INTERFACES, type Report } from './generated/types.ts';
import { Attempt, discard } from './host/attempt.ts';
import { Call } from './host/call.ts';
import { attemptFor, type Functions, type Attempt as Given, invoke, isResponse, prepare } from './host/functions.ts';
import { readValue, writeValue } from './host/recorded.ts';
import type { Context } from './options/context.ts';
import type { Json } from './options/types.ts';

export interface Result<Value> {
  value: Value;
  report: Report;
}

type Resolve<Value> = (result: Result<Value>) => void;
type Reject = (error: unknown) => void;

const RUN = /* @__PURE__ */ INTERFACES.indexOf('run');

export class RunCall<Value> extends Call {
  readonly #functions: Functions<unknown>;
  readonly #resolve: Resolve<Value>;
  readonly #reject: Reject;

  private constructor(
    context: Context,
    functions: Functions<unknown>,
    resolve: Resolve<Value>,
    reject: Reject,
    handle?: number,
  ) {
    super(context, handle);
    this.#functions = functions;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  static start<Value>(context: Context, functions: Functions<unknown>, resolve: Resolve<Value>, reject: Reject): void {
    if (context.isPlain && typeof functions === 'function' && !context.host.signal?.aborted) {
      const { engine, clock } = context.runtime;
      const address = engine.core.open_direct(clock.now(), engine.idOf(context.profile));
      if (address !== 0) return RunCall.#direct(context, functions, resolve, reject, address);
    }
    const [without, request] = prepare(context, functions);
    new RunCall(context, functions, resolve, reject).begin(RUN, without, request);
  }

  /** The core has let the first attempt go directly. A `RunCall` is made only if that does not simply succeed. */
  static #direct<Value>(
    context: Context,
    run: (attempt: Given) => unknown,
    resolve: Resolve<Value>,
    reject: Reject,
    address: number,
  ): void {
    const { engine, clock } = context.runtime;
    const [handle, target, remainingMs, wakeIn] = engine.actions.readDirect(address);
    const destination = context.runtime.destination(target);
    const { signal } = context.host;
    const controller = new AbortController();
    let adopted: [RunCall<Value>, Attempt] | undefined;
    const adopt = (): [RunCall<Value>, Attempt] => {
      if (adopted) return adopted;
      signal?.removeEventListener('abort', adopt);
      adopted = [
        new RunCall(context, run, resolve, reject, handle),
        new Attempt({ attempt: 1, target }, destination, controller),
      ];
      adopted[0].adopt(adopted[1], timer);
      return adopted;
    };
    const timer = clock.setTimeout(() => adopt()[0].tick(), wakeIn);
    signal?.addEventListener('abort', adopt);
    const threw = (error: unknown): void => adopt()[0].threw(adopt()[1], error);
    const returned = (value: unknown): void => {
      const report =
        !adopted && isPlainValue(value)
          ? engine.core.finish_direct(clock.now(), handle, engine.put(describeValue(value)))
          : 0;
      if (report === 0) return adopt()[0].#returned(adopt()[1], value);
      clock.clearTimeout(timer);
      signal?.removeEventListener('abort', adopt);
      resolve({ value: value as Value, report: engine.actions.readReport(report) });
    };
    try {
      Promise.resolve(run(attemptFor(destination.target, controller.signal, 1, remainingMs))).then(returned, threw);
    } catch (error) {
      threw(error);
    }
  }

  protected send(attempt: Attempt, action: Send): void {
    Promise.resolve(invoke(this.context, this.#functions, attempt, action, this.shrunk?.get(attempt.target))).then(
      (value) => this.#returned(attempt, value),
      (error) => this.threw(attempt, error),
    );
  }

  #returned(attempt: Attempt, value: unknown): void {
    attempt.value = value;
    try {
      if (isPlainValue(value)) this.report(attempt, Tidings.Returned, describeValue(value));
      else if (isResponse(value)) this.#responded(attempt, value);
      else throw streamInRun();
    } catch (error) {
      this.threw(attempt, error);
    }
  }

  /** The caller keeps the Response, so it is a copy that is read. */
  #responded(attempt: Attempt, response: Response): void {
    const type = response.headers.get('content-type') ?? '';
    const { body } = response;
    const leave = (): void => void (body && !body.locked && discard(body));
    if (attempt.over) return leave();
    if (response.ok && /event-stream|ndjson/i.test(type)) {
      leave();
      throw streamInRun();
    }
    const isUsed = response.bodyUsed || body?.locked;
    if (response.ok && (isUsed || !body || !/json/i.test(type))) return this.report(attempt, Tidings.Returned);
    this.receive(attempt, isUsed ? new Response(null, response) : response.clone());
    // Until both halves of a clone are cancelled, its connection stays open.
    attempt.controller.signal.addEventListener('abort', () => response.body && discard(response.body));
  }

  protected record(): string {
    return writeValue(this.winner ? this.winner.value : this.supplied);
  }

  protected finish(done: Done, error: unknown): void {
    if (done.op === Op.Failed) return this.#reject(error);
    try {
      const value = done.op === Op.Recorded ? readValue(done.text) : this.winner ? this.winner.value : this.supplied;
      this.#resolve({ value: value as Value, report: done.report });
    } catch (cause) {
      this.#reject(this.damaged(done.report, cause));
    }
  }
}

function streamInRun(): UsageError {
  return new UsageError('run was given a stream, whose breaking off it could not notice: use policy.stream');
}

/** Neither a Response nor a stream. An SDK's page of a list is iterable too, but whole. */
function isPlainValue(value: Json): boolean {
  if (typeof value !== 'object' || value === null) return true;
  try {
    const answer: Json = answerIn(value);
    const isStream = (answer?.[Symbol.asyncIterator] && !answer.hasNextPage) || answer instanceof ReadableStream;
    return !isResponse(value) && !isStream;
  } catch {
    return true;
  }
}
