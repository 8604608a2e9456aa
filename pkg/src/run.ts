import type { Done, Send } from './core/actions.ts';
import { describeValue } from './core/describe.ts';
import { UsageError } from './errors.ts';
import { Op, Tidings } from './generated/core.js';
import { INTERFACES, type Report } from './generated/types.ts';
import { type Attempt, discard } from './host/attempt.ts';
import { Call } from './host/call.ts';
import { type Functions, invoke, isResponse, prepare } from './host/functions.ts';
import { readValue, writeValue } from './host/recorded.ts';
import type { Context } from './options/context.ts';

export interface Result<Value> {
  value: Value;
  report: Report;
}

const RUN = /* @__PURE__ */ INTERFACES.indexOf('run');

export class RunCall<Value> extends Call {
  readonly #functions: Functions<unknown>;
  readonly #resolve: (result: Result<Value>) => void;
  readonly #reject: (error: unknown) => void;

  static start<Value>(
    context: Context,
    functions: Functions<unknown>,
    resolve: (result: Result<Value>) => void,
    reject: (error: unknown) => void,
  ): void {
    const [without, request] = prepare(context, functions);
    new RunCall(context, functions, resolve, reject).begin(RUN, without, request);
  }

  private constructor(
    context: Context,
    functions: Functions<unknown>,
    resolve: (result: Result<Value>) => void,
    reject: (error: unknown) => void,
  ) {
    super(context);
    this.#functions = functions;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  protected send(attempt: Attempt, action: Send): void {
    const result = invoke(this.context, this.#functions, attempt, action, this.shrunk?.get(attempt.target));
    const threw = (error: unknown): void => this.threw(attempt, error);
    Promise.resolve(result).then((value) => {
      try {
        this.#returned(attempt, value);
      } catch (error) {
        threw(error);
      }
    }, threw);
  }

  #returned(attempt: Attempt, value: unknown): void {
    attempt.value = value;
    if (typeof value !== 'object' || value === null) return this.report(attempt, Tidings.Returned);
    if (isResponse(value)) return this.#responded(attempt, value);
    if (Symbol.asyncIterator in value || value instanceof ReadableStream) throw streamInRun();
    this.report(attempt, Tidings.Returned, describeValue(value));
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
