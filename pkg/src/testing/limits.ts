import { duration } from './dialects/openai-chat.ts';
import type { FakeFormat } from './request.ts';

/** A limit that the provider announces in its headers. Each bucket refills evenly over `windowMs`. */
export interface RateLimit {
  requests?: number;
  /** Input tokens. */
  tokens?: number;
  /** By default a minute. */
  windowMs?: number;
}

/** A limit that the provider does not announce: past it, calls are refused as overloaded. */
export interface Capacity {
  perSecond: number;
  /** By default one second's worth. */
  burst?: number;
}

export class Bucket {
  readonly size: number;
  readonly #perMs: number;
  #level: number;
  #filledAt: number | undefined;

  constructor(size: number, perMs: number) {
    this.size = size;
    this.#perMs = perMs;
    this.#level = size;
  }

  level(now: number): number {
    this.#level = Math.min(this.size, this.#level + Math.max(0, now - (this.#filledAt ?? now)) * this.#perMs);
    this.#filledAt = now;
    return this.#level;
  }

  /** Whole milliseconds until the bucket holds `amount`. The allowance absorbs rounding in the refill. */
  waitFor(amount: number, now: number): number {
    return Math.max(0, Math.ceil((amount - this.level(now)) / this.#perMs - 1e-6));
  }

  take(amount: number): void {
    this.#level -= amount;
  }
}

export class RateLimiter {
  readonly #buckets: [unit: 'requests' | 'tokens', bucket: Bucket][] = [];

  constructor(limit: RateLimit) {
    for (const unit of ['requests', 'tokens'] as const) {
      const size = limit[unit];
      if (size !== undefined) this.#buckets.push([unit, new Bucket(size, size / (limit.windowMs ?? 60_000))]);
    }
  }

  /** Admits a request and gives 0, or gives the time until it would be admitted. */
  admit(tokens: number, now: number): number {
    const cost = { requests: 1, tokens };
    const waitMs = Math.max(0, ...this.#buckets.map(([unit, bucket]) => bucket.waitFor(cost[unit], now)));
    if (waitMs === 0) for (const [unit, bucket] of this.#buckets) bucket.take(cost[unit]);
    return waitMs;
  }

  /** Anthropic's headers for its own format, and OpenAI's for the rest. */
  headers(format: FakeFormat, now: number): Record<string, string> {
    const headers: Record<string, string> = {};
    for (const [unit, bucket] of this.#buckets) {
      const resetMs = bucket.waitFor(bucket.size, now);
      const name = (field: string) =>
        format === 'anthropic' ? `anthropic-ratelimit-${unit}-${field}` : `x-ratelimit-${field}-${unit}`;
      headers[name('limit')] = String(bucket.size);
      headers[name('remaining')] = String(Math.max(0, Math.floor(bucket.level(now))));
      headers[name('reset')] = format === 'anthropic' ? new Date(now + resetMs).toISOString() : duration(resetMs);
    }
    return headers;
  }
}
