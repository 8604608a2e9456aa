import type { Sink } from './outlet.ts';

interface Producer {
  pull(): void;
  cancel(): void;
}

interface Waiter<Item> {
  resolve(result: IteratorResult<Item>): void;
  reject(error: unknown): void;
}

const DONE = { done: true, value: undefined } as const;

/**
 * An async iterator over what `start` produces, from the first `next`. Unlike a generator's, its `return` takes effect
 * while a `next` is waiting, so leaving aborts a silent upstream at once.
 */
export function iterate<Item>(start: (sink: Sink<Item>) => Producer): AsyncIterableIterator<Item> {
  const waiters: Waiter<Item>[] = [];
  let producer: Producer | undefined;
  let ended = false;
  let failure: { error: unknown } | undefined;

  const end = (): void => {
    ended = true;
    if (failure && waiters.length > 0) {
      waiters.shift()?.reject(failure.error);
      failure = undefined;
    }
    for (const waiter of waiters.splice(0)) waiter.resolve(DONE);
  };
  const sink: Sink<Item> = {
    enqueue(value) {
      // `shift` gives up the array's room, which the next `push` must allocate again.
      (waiters.length === 1 ? waiters.pop() : waiters.shift())?.resolve({ done: false, value });
      if (waiters.length > 0) producer?.pull();
    },
    close: end,
    error(error) {
      failure = { error };
      end();
    },
  };
  const wait = (resolve: Waiter<Item>['resolve'], reject: Waiter<Item>['reject']): void => {
    waiters.push({ resolve, reject });
    if (ended) return end();
    producer ??= start(sink);
    if (waiters.length === 1) producer.pull();
  };

  return {
    next: () => new Promise(wait),
    async return() {
      failure = undefined;
      end();
      producer?.cancel();
      return DONE;
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
