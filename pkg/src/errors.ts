import type { Class, Report } from './generated/types.ts';

export interface PolicyErrorDetails {
  class: Class;
  retryAfterMs?: number | undefined;
  report: Report;
  cause?: unknown;
}

/** A call has no answer. `cause` is the first failure, not a fallback's. */
export class PolicyError extends Error {
  override readonly name = 'PolicyError';
  readonly class: Class;
  /** When a new call might succeed. It is undefined if none would, as for a bad request. */
  readonly retryAfterMs: number | undefined;
  readonly report: Report;

  constructor(message: string, details: PolicyErrorDetails) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.class = details.class;
    this.retryAfterMs = details.retryAfterMs;
    this.report = details.report;
  }
}

/** A provider's failed reply, as the cause of a `PolicyError`. Its text stays out of the message, since it may quote the prompt. */
export class ProviderError extends Error {
  override readonly name = 'ProviderError';
  readonly status: number | undefined;
  readonly headers: Headers | undefined;
  /** The error as the provider sent it. */
  readonly body: string;

  constructor(body: string, response?: Response) {
    super(
      response?.ok === false ? `the provider answered with status ${response.status}` : 'the provider sent an error',
    );
    this.status = response?.status;
    this.headers = response?.headers;
    this.body = body;
  }
}

/** The caller has used an interface wrongly. The message is ours, so it is safe to repeat. */
export class UsageError extends TypeError {}
