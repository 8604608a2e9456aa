import type { Done, Hold, Send } from './core/actions.ts';
import { describeItem } from './core/describe.ts';
import { UsageError } from './errors.ts';
import { Hook, Op, Signal, Tidings } from './generated/core.js';
import { INTERFACES, type Reason, type Report } from './generated/types.ts';
import type { Attempt } from './host/attempt.ts';
import { type Functions, invoke, isResponse, prepare, type Without } from './host/functions.ts';
import { iterate } from './host/iterate.ts';
import { readValue, writeValue } from './host/recorded.ts';
import { StreamingCall } from './host/streaming-call.ts';
import type { Context } from './options/context.ts';
import type { Json } from './options/types.ts';

export type StreamEvent =
  | { type: 'text'; text: string }
  /** Any other event of the provider's. Those of a tool call come only once the answer has ended properly. */
  | { type: 'data'; data: Json }
  /** `untilMs` is a time, as from `Date.now()`. `skip` ends our own backoff, but never a provider's stated wait. */
  | { type: 'wait'; untilMs: number; reason: Reason; skip(): void }
  /** Take back all text and data so far. */
  | { type: 'reset' }
  | { type: 'end'; report: Report };

/** What a target's function returns: a streaming Response, or an SDK's async iterable. */
export type Streamed = Response | AsyncIterable<unknown> | ReadableStream;

/** One event of the provider's, which may be both text and data. */
type Held = [text: StreamEvent | undefined, data: StreamEvent | undefined];

function textEvent(escaped: string): StreamEvent {
  return { type: 'text', text: escaped.includes('\\') ? JSON.parse(`"${escaped}"`) : escaped };
}

class StreamCall extends StreamingCall<StreamEvent> {
  readonly #functions: Functions<unknown>;
  #item: unknown;

  constructor(context: Context, functions: Functions<unknown>) {
    super(context);
    this.#functions = functions;
    this.recordIfStored(context.host.key);
  }

  static events(
    context: Context,
    functions: Functions<unknown>,
    without: Without,
    request: string | undefined,
  ): AsyncIterableIterator<StreamEvent> {
    return iterate<StreamEvent>((sink) => {
      const call = new StreamCall(context, functions);
      call.outlet.sink = sink;
      call.begin(INTERFACES.indexOf('stream'), without, request, Hook.Reset);
      return { pull: () => call.pull(), cancel: () => call.leave() };
    });
  }

  protected send(attempt: Attempt, action: Send): void {
    Promise.resolve(invoke(this.context, this.#functions, attempt, action, this.shrunk?.get(attempt.target)))
      .then((opened) => this.#opened(attempt, opened))
      .catch((error) => this.threw(attempt, error));
  }

  #opened(attempt: Attempt, opened: Json): void {
    if (isResponse(opened)) return this.receive(attempt, opened);
    // From here on, silence counts.
    this.report(attempt, Tidings.Bytes);
    if (opened instanceof ReadableStream) return this.drain(attempt, opened.getReader());
    if (typeof opened?.[Symbol.asyncIterator] !== 'function') {
      throw new UsageError(
        'stream needs a streaming Response or an async iterable: ask for `stream: true`, or use policy.run',
      );
    }
    const iterator: AsyncIterator<unknown> = opened[Symbol.asyncIterator]();
    // An SDK's iterator cannot return while it waits for an event. Its controller can make it.
    const cancel = (): unknown => Promise.all([opened.controller?.abort?.(), iterator.return?.()]);
    this.drain(attempt, { read: () => iterator.next(), cancel });
  }

  protected override take(attempt: Attempt, item: unknown): void {
    if (attempt.response?.ok === false) return super.take(attempt, item);
    if (ArrayBuffer.isView(item)) return this.report(attempt, Tidings.Bytes, item as Uint8Array);
    this.#item = item;
    this.report(attempt, Tidings.Item, describeItem(item));
  }

  protected override hold(attempt: Attempt, { text, data }: Hold): void {
    const held: Held = [
      text === undefined ? undefined : textEvent(text),
      data === undefined ? undefined : { type: 'data', data: data === '' ? this.#item : JSON.parse(data) },
    ];
    attempt.held.push(held);
  }

  protected override passText(escaped: string): void {
    this.emit(textEvent(escaped));
  }

  protected override deliver({ held }: Attempt, keep: number): void {
    if (held.length === keep) return;
    for (const [text, data] of held.splice(0, held.length - keep) as Held[]) {
      if (text) this.emit(text);
      if (data) this.emit(data);
    }
  }

  protected override reset(): void {
    super.reset();
    this.outlet.push({ type: 'reset' });
  }

  protected override wait(untilMs: number, reason: Reason): void {
    this.outlet.push({ type: 'wait', untilMs, reason, skip: () => this.signal(Signal.Skip) });
  }

  #lastResortEvents(): StreamEvent[] {
    const { supplied } = this;
    return [typeof supplied === 'string' ? { type: 'text', text: supplied } : { type: 'data', data: supplied }];
  }

  protected sizeOf(event: StreamEvent): number {
    return JSON.stringify(event).length;
  }

  protected record(): string {
    return writeValue(this.winner ? this.recording : this.#lastResortEvents());
  }

  protected finish(done: Done, error: unknown): void {
    if (done.op === Op.Failed) return this.outlet.fail(error, this.isCancelled);
    try {
      const untold =
        done.op === Op.Recorded ? readValue<StreamEvent[]>(done.text) : this.winner ? [] : this.#lastResortEvents();
      for (const event of untold) this.outlet.push(event);
    } catch (cause) {
      return this.outlet.fail(this.damaged(done.report, cause));
    }
    this.outlet.push({ type: 'end', report: done.report });
    this.outlet.close();
  }
}

/** Nothing is sent until the first event is asked for. */
export function stream(context: Context, functions: Functions<unknown>): AsyncIterableIterator<StreamEvent> {
  return StreamCall.events(context, functions, ...prepare(context, functions));
}
