/** A ReadableStream's controller is one. */
export interface Sink<Item> {
  enqueue(item: Item): void;
  close(): void;
  error(error: unknown): void;
}

/**
 * Hands items to a reader one at a time, as it asks. A stream's own queue would not do: an error empties it, and the
 * reader would lose what came just before.
 */
export class Outlet<Item> {
  sink: Sink<Item> | undefined;
  /** The reader is waiting, and there is nothing for it. */
  #hungry = false;
  #items: Item[] = [];
  #next = 0;
  #end: ((sink: Sink<Item>) => void) | undefined;

  /** How many items have come since the reader last caught up. */
  get backlog(): number {
    return this.#items.length;
  }

  push(item: Item): void {
    if (!this.#hungry) return void this.#items.push(item);
    this.#hungry = false;
    this.sink?.enqueue(item);
  }

  /** The reader asks for the next item. */
  pull(): void {
    if (this.#next < this.#items.length) {
      const item = this.#items[this.#next++] as Item;
      if (this.#next === this.#items.length) this.#drop();
      this.sink?.enqueue(item);
    } else {
      this.#hungry = true;
    }
    this.#endIfEmpty();
  }

  close(): void {
    this.#end = (sink) => sink.close();
    this.#endIfEmpty();
  }

  /** Ends with an error: after the items that are waiting, or `atOnce`. */
  fail(error: unknown, atOnce = false): void {
    if (atOnce) this.#drop();
    this.#end = (sink) => sink.error(error);
    this.#endIfEmpty();
  }

  /** The reader has left. */
  detach(): void {
    this.sink = undefined;
    this.#drop();
  }

  #drop(): void {
    this.#items = [];
    this.#next = 0;
  }

  #endIfEmpty(): void {
    const { sink } = this;
    if (!this.#end || !sink || this.#items.length > 0) return;
    this.sink = undefined;
    this.#end(sink);
  }
}
