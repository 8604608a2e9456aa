import type { Report } from '../generated/types.ts';

const REPORT = /* @__PURE__ */ Symbol.for('llm-breakwater.report');

/** `error` is set if the call failed. It is not enumerable, since its cause may quote the prompt. */
export type FetchReport = Report & { readonly error?: unknown };

/** What a Response keeps of its call. Once settled it lets the call go, and the request with it. */
export class PendingReport {
  #report: FetchReport | undefined;
  #waiters: ((report: FetchReport) => void)[] | undefined;
  #onAsked: (() => void) | undefined;

  constructor(onAsked: () => void) {
    this.#onAsked = onAsked;
  }

  get isAwaited(): boolean {
    return this.#waiters !== undefined;
  }

  attachTo({ headers }: Response): void {
    Object.defineProperty(headers, REPORT, { value: this });
  }

  ask(): Promise<FetchReport> {
    return new Promise((resolve) => {
      if (this.#report) return resolve(this.#report);
      this.#waiters ??= [];
      this.#waiters.push(resolve);
      this.#onAsked?.();
    });
  }

  settle(report: Report, error: unknown): void {
    this.#report = error === undefined ? report : Object.defineProperty(report, 'error', { value: error });
    this.#onAsked = undefined;
    for (const resolve of this.#waiters ?? []) resolve(report);
  }
}

/**
 * The report of the call that gave this Response. It settles when the body has ended, well or not.
 * An error of the openai or Anthropic SDK will do too, since it keeps the Response's headers.
 */
export function reportOf(response: { headers?: unknown }): Promise<FetchReport> {
  return (
    (response?.headers as Record<symbol, PendingReport> | undefined)?.[REPORT]?.ask() ??
    Promise.reject(new TypeError('reportOf needs the very Response that policy.fetch gave, not a clone or another'))
  );
}
