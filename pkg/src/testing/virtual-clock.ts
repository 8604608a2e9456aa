import type { Clock } from '../clock.ts';

/** A clock that moves only when told to. */
export interface VirtualClock extends Clock {
  /** Moves time on, firing timers in order. Promises and web streams settle before each timer and after the last. */
  advance(ms: number): Promise<void>;
  /** Moves time on, from timer to timer, until `work` settles, and gives its result. */
  run<T>(work: PromiseLike<T>): Promise<T>;
  /** How many timers are set. */
  readonly pending: number;
}

interface Timer {
  at: number;
  order: number;
  callback: () => void;
}

/** `start` is in milliseconds since the Unix epoch; by default, the first moment of 2030. */
export function virtualClock(start: number = Date.UTC(2030, 0)): VirtualClock {
  // Sorted with the next timer last. A binary search and a splice beat a heap at the sizes that tests reach.
  const timers: Timer[] = [];
  let now = start;
  let order = 0;
  let onTimerSet: (() => void) | undefined;
  let lastAdvance: Promise<unknown> = Promise.resolve();

  function placeOf(timer: Timer): number {
    let [low, high] = [0, timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const other = timers[middle] as Timer;
      if ((other.at - timer.at || other.order - timer.order) > 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function fireNext(limit: number): boolean {
    const timer = timers.at(-1);
    if (!timer || timer.at > limit) return false;
    timers.pop();
    now = Math.max(now, timer.at);
    timer.callback();
    return true;
  }

  return {
    now: () => now,
    get pending() {
      return timers.length;
    },
    setTimeout(callback, delayMs) {
      const timer = { at: now + Math.max(delayMs || 0, 0), order: order++, callback };
      timers.splice(placeOf(timer), 0, timer);
      onTimerSet?.();
      return timer;
    },
    clearTimeout(timer) {
      const place = timer ? placeOf(timer as Timer) : -1;
      if (timer && timers[place] === timer) timers.splice(place, 1);
    },
    async advance(ms) {
      if (!(ms >= 0 && ms < Infinity)) throw new RangeError(`ms (${ms}) must be a finite number, 0 or more`);
      // Overlapping calls take turns, so that their steps add up.
      const turn = lastAdvance.then(() =>
        withSettling(async (settle) => {
          const end = now + ms;
          do await settle();
          while (fireNext(end));
          now = Math.max(now, end);
        }),
      );
      lastAdvance = turn.catch(() => {});
      return turn;
    },
    async run(work) {
      let settled = false;
      const result = Promise.resolve(work);
      const finished = Promise.allSettled([result]).then(() => {
        settled = true;
      });
      while (!settled) {
        await withSettling(async (settle) => {
          do await settle();
          while (!settled && fireNext(Number.MAX_VALUE));
        });
        const timerSet = new Promise<void>((resolve) => {
          onTimerSet = resolve;
        });
        if (!((timers.at(-1)?.at ?? Infinity) < Infinity)) await Promise.race([finished, timerSet]);
      }
      return result;
    },
  };
}

/** Browsers deliver a Response's body in tasks of their own, so one turn of the event loop is not enough. */
const TURNS_TO_SETTLE = 3;

/** Lends `use` a way to let pending work finish. A message is a task that Node and browsers never delay. */
async function withSettling(use: (settle: () => Promise<void>) => Promise<void>): Promise<void> {
  // workerd delivers messages as microtasks, which wait for nothing.
  if (globalThis.navigator?.userAgent === 'Cloudflare-Workers') {
    return use(() => new Promise((resolve) => setTimeout(resolve, 0)));
  }
  const { port1, port2 } = new MessageChannel();
  const settle = () =>
    new Promise<void>((resolve) => {
      let turns = TURNS_TO_SETTLE;
      port1.onmessage = () => (--turns > 0 ? port2.postMessage(0) : resolve());
      port2.postMessage(0);
    });
  try {
    await use(settle);
  } finally {
    port1.close();
  }
}
