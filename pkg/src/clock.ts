/** The source of time and timers. Replace it to run a policy on virtual time. */
export interface Clock {
  /** Milliseconds since the Unix epoch. */
  now(): number;
  setTimeout(callback: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
}

// The globals are looked up on each use, so that fake timers installed later take effect.
export const systemClock: Clock = {
  now: () => Date.now(),
  setTimeout: (callback, delayMs) => setTimeout(callback, delayMs),
  clearTimeout(timer) {
    // Node rebuilds its list of like timers for each call, unless the one that is cleared is unreferenced.
    (timer as { unref?(): void }).unref?.();
    clearTimeout(timer as number);
  },
};
