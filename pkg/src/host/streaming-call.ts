import { Signal } from '../generated/core.js';
import { MAX_RECORD_BYTES } from '../generated/types.ts';
import type { Attempt } from './attempt.ts';
import { Call } from './call.ts';
import { Outlet } from './outlet.ts';

/** Reading this far ahead lets a short body end by itself, as it does with the platform's fetch if nobody reads it. */
const READ_AHEAD = 16;

/** A call whose answer is read piece by piece. Once it has begun, upstream is read little faster than the caller reads. */
export abstract class StreamingCall<Item> extends Call {
  protected readonly outlet = new Outlet<Item>();
  /** All that was delivered, if the answer is to be stored. */
  #recording: Item[] | undefined;
  #recordedBytes = 0;
  /** Since when the caller has kept the stream waiting. */
  #pausedAt: number | undefined;

  protected get readAhead(): number {
    return READ_AHEAD;
  }

  protected override wantsMore(attempt: Attempt): boolean {
    if (attempt !== this.winner || this.outlet.backlog < this.readAhead) return true;
    this.#pausedAt ??= this.now;
    return false;
  }

  /** The caller asks for the next item. */
  protected pull(): void {
    this.outlet.pull();
    if (this.#pausedAt !== undefined && this.outlet.backlog === 0) this.resume();
  }

  protected resume(): void {
    this.beforeTick();
    this.#pausedAt = undefined;
    if (this.winner) this.readOn(this.winner);
  }

  protected override beforeTick(): void {
    if (this.#pausedAt === undefined) return;
    const waited = this.time() - this.#pausedAt;
    this.#pausedAt = this.now;
    if (waited > 0) this.signal(Signal.Backpressure, waited);
  }

  /** The caller reads no further. */
  protected leave(reason?: unknown): void {
    this.outlet.detach();
    this.cancel(reason);
  }

  protected emit(item: Item): void {
    if (this.#recording && this.#recordedBytes <= MAX_RECORD_BYTES) {
      this.#recordedBytes += this.sizeOf(item);
      this.#recording.push(item);
    }
    this.outlet.push(item);
  }

  /** No more than the room that an item takes in a record. */
  protected abstract sizeOf(item: Item): number;

  protected get recording(): Item[] {
    if (this.#recordedBytes > MAX_RECORD_BYTES) throw new RangeError('the answer is too large to store');
    return this.#recording ?? [];
  }

  protected override reset(): void {
    this.#pausedAt = undefined;
    this.#recording &&= [];
    this.#recordedBytes = 0;
  }

  protected recordIfStored(key: string | undefined): void {
    if (key !== undefined || this.engine.core.serves_stale(this.engine.idOf(this.context.profile)))
      this.#recording = [];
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
