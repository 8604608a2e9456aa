export const PATIENCE_MS = 60_000;

// The one tuning of every peer, in every scenario.
export const ATTEMPT_MS = 20_000;
export const FIRST_TOKEN_MS = 5_000;
export const IDLE_MS = 20_000;
export const BREAKER_FAILURES = 5;
export const HALF_OPEN_MS = 30_000;
/** Further rounds over the whole chain. */
export const RETRIES = 4;

/** Full jitter from 1 s to 32 s, on top of any Retry-After. */
export function backoffMs(retry, retryAfter) {
  return Number(retryAfter ?? 0) * 1000 + Math.random() * Math.min(32_000, 1000 * 2 ** (retry - 1));
}
