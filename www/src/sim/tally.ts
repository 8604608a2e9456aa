import { KEPT, keep } from './kept.ts';
import type { Providers } from './providers.ts';

/** What the user got. */
export const RESULTS = ['primary', 'backup', 'template', 'error'] as const;
export type Result = (typeof RESULTS)[number];

const noResults = (): Record<Result, number> => ({ primary: 0, backup: 0, template: 0, error: 0 });

export const totalOf = (results: Record<Result, number>): number =>
  RESULTS.reduce((sum, result) => sum + results[result], 0);

/** Counts durations in bins that are 2% wide, so its size does not grow with their number. */
class Histogram {
  readonly #bins = new Uint32Array(800);
  #count = 0;

  add(ms: number): void {
    const bin = Math.min(this.#bins.length - 1, Math.round(Math.log1p(ms) * 50));
    this.#bins[bin] = (this.#bins[bin] as number) + 1;
    this.#count++;
  }

  get p95(): number | undefined {
    if (this.#count === 0) return undefined;
    let seen = 0;
    const bin = this.#bins.findIndex((count) => {
      seen += count;
      return seen >= this.#count * 0.95;
    });
    return Math.expm1(bin / 50);
  }
}

/** One interval of a run. `errors` and `spentUsd` are totals so far. */
export interface Sample {
  endMs: number;
  results: Record<Result, number>;
  p95Ms: number | undefined;
  primaryCallsPerSecond: number;
  errors: number;
  spentUsd: number;
}

/** Scores one client from the outside: by what its users got, and by what its providers saw. */
export class Tally {
  readonly providers: Providers;
  readonly results = noResults();
  readonly durations = new Histogram();
  readonly samples: Sample[] = [];
  live = 0;
  #interval = { results: noResults(), durations: new Histogram(), primaryCallsBefore: 0 };

  constructor(providers: Providers) {
    this.providers = providers;
  }

  get calls(): number {
    return totalOf(this.results);
  }

  begin(): void {
    this.live++;
  }

  end(result: Result, durationMs: number): void {
    this.live--;
    for (const { results, durations } of [this, this.#interval]) {
      results[result]++;
      durations.add(durationMs);
    }
  }

  closeInterval(endMs: number, lengthMs: number): void {
    const { results, durations, primaryCallsBefore } = this.#interval;
    const { calls } = this.providers.fakes.primary.stats;
    const primaryCallsPerSecond = ((calls - primaryCallsBefore) * 1000) / lengthMs;
    const totals = { errors: this.results.error, spentUsd: this.providers.spentUsd };
    keep(this.samples, { endMs, results, p95Ms: durations.p95, primaryCallsPerSecond, ...totals }, KEPT.samples);
    this.#interval = { results: noResults(), durations: new Histogram(), primaryCallsBefore: calls };
  }
}
