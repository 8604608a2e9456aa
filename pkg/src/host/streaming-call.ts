import { Signal } from '../generated/core.js';
import type { Attempt } from './attempt.ts';
import { Call } from './call.ts';
import { Outlet } from './outlet.ts';

/** A shorter pause is the reader's ordinary work, and not worth a step. */
const NOTICEABLE_MS = 2;

/** A call whose answer is read piece by piece. Once it has begun, upstream is read no faster than the caller reads. */
export abstract class StreamingCall<Item> extends Call {
  protected readonly outlet = new Outlet<Item>();
  /** All that was delivered, if the answer is to be stored. */
  protected recording: Item[] | undefined;
  #pausedAt = 0;

  protected override wantsMore(attempt: Attempt): boolean {
    return attempt !== this.winner || this.outlet.hungry;
  }

  /** The caller asks for the next item. */
  protected pull(): void {
    this.outlet.pull();
    if (!this.outlet.hungry || !this.winner) return;
    this.beforeTick();
    this.readOn(this.winner);
  }

  /** Tells the core for how long the caller has kept the stream waiting. */
  protected override beforeTick(): void {
    if (!this.winner?.source || this.winner.reading) return;
    const waited = this.context.runtime.clock.now() - this.#pausedAt;
    if (waited < NOTICEABLE_MS) return;
    this.#pausedAt += waited;
    this.signal(Signal.Backpressure, waited);
  }

  /** The caller reads no further. */
  protected leave(reason?: unknown): void {
    this.outlet.detach();
    this.cancel(reason);
  }

  protected emit(item: Item): void {
    this.#pausedAt = this.now;
    this.recording?.push(item);
    this.outlet.push(item);
  }

  protected override reset(): void {
    this.recording &&= [];
  }

  protected recordIfStored(key: string | undefined): void {
    if (key !== undefined || this.engine.core.serves_stale(this.engine.idOf(this.context.profile))) this.recording = [];
  }

  /** The items as a stream that reads nothing ahead. */
  protected readable(): ReadableStream<Item> {
    const source: UnderlyingDefaultSource<Item> = {
      start: (controller) => {
        this.outlet.sink = controller;
      },
      pull: () => this.pull(),
      cancel: (reason) => this.leave(reason),
    };
    return new ReadableStream(source, { highWaterMark: 0 });
  }
}
