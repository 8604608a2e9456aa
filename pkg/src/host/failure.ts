import type { Failure } from '../core/actions.ts';
import { PolicyError, ProviderError, UsageError } from '../errors.ts';
import type { Report } from '../generated/types.ts';
import type { Attempt } from './attempt.ts';
import { joinBytes } from './bytes.ts';

export function policyError(failure: Failure, report: Report, cause: unknown): PolicyError {
  const message = cause instanceof UsageError ? `${failure.message}: ${cause.message}` : failure.message;
  return new PolicyError(message, { class: failure.class, retryAfterMs: failure.retryAfterMs, report, cause });
}

/** What an attempt threw, or else what it returned or was sent. */
export function causeOf({ thrown, value, response, held }: Attempt, { providerError }: Failure): unknown {
  if (thrown) return thrown.error;
  if (response?.ok === false)
    return new ProviderError(new TextDecoder().decode(joinBytes(held as Uint8Array[])), response);
  if (value !== undefined && !response) return value;
  return providerError === undefined ? value : new ProviderError(providerError, response);
}

/** The error for a stored answer that cannot be read back. */
export function damaged(report: Report, cause: unknown): PolicyError {
  const failed: Report = { ...report, outcome: 'failed', servedBy: undefined, complete: false };
  return new PolicyError('store: the stored answer is damaged', { class: 'store', report: failed, cause });
}
