import type { Done, Failure, Question } from '../core/actions.ts';
import { type PolicyError, UsageError } from '../errors.ts';
import { Op, Signal, Tidings } from '../generated/core.js';
import type { Report, StoreOp } from '../generated/types.ts';
import type { Json } from '../options/types.ts';
import type { Attempt } from './attempt.ts';
import { keepAlive, operate } from './background.ts';
import { causeOf, damaged, policyError } from './failure.ts';
import { Loop } from './loop.ts';

/**
 * A loop that answers the core's questions from the caller's hooks and the store, and makes the call's error.
 * Each interface extends it with how an attempt is sent and how an answer is handed over.
 */
export abstract class Call extends Loop {
  /** What `lastResort` or the side effect gave. */
  protected supplied: unknown;
  /** The requests that `shrink` has cut, by target. */
  protected shrunk: Map<number, Json> | undefined;
  #storing: Promise<unknown> | undefined;
  #storeError: unknown;
  /** What a side effect threw, or what was wrong with a last resort. It outranks the attempts as a cause. */
  #cause: { error: unknown } | undefined;

  /** `error` is what to throw, if the call has failed. */
  protected abstract finish(done: Done, error: unknown): void;
  /** The answer as text for the store. It throws if the answer cannot be kept. */
  protected abstract record(): string | Promise<string>;

  protected effect(): unknown {
    return undefined;
  }
  /** The answer as `accept` gets it. */
  protected answerOf(attempt: Attempt): unknown {
    return attempt.value;
  }
  /** The request as `shrink` and `rewrite` get it: a copy that they may change. */
  protected requestCopy(target: number): Json {
    return structuredClone(this.shrunk?.get(target) ?? this.context.host.request);
  }
  protected requestJson(request: Json): string {
    return JSON.stringify(request);
  }
  protected lastResort(error: PolicyError): unknown {
    return this.context.host.lastResort?.(error);
  }

  protected answer(question: Question): void {
    const { runtime, host } = this.context;
    switch (question.op) {
      case Op.Accept:
        return this.#judge(this.attempt(question.attempt));
      case Op.Consent: {
        const change = { from: runtime.destination(question.from).target, to: runtime.destination(question.to).target };
        return ask(
          () => host.consent?.(change),
          (answer) => this.signal(Signal.Consented, answer?.value ? 1 : 0),
        );
      }
      case Op.Shrink:
        return this.#shrink(question.target);
      case Op.LastResort:
        return this.#supply(() => this.lastResort(this.#errorOf(question.failure, question.report)));
      case Op.Effect:
        return this.#supply(() => this.effect(), true);
      case Op.Record:
        return ask(
          () => this.record(),
          (text) => this.signal(Signal.Recorded, this.engine.put(text?.value)),
        );
      case Op.Store:
        return this.#store(question.ticket, question.operation);
    }
  }

  #judge(attempt: Attempt): void {
    ask(
      () => this.context.host.accept?.(this.answerOf(attempt)),
      (verdict, error) => {
        if (!verdict) attempt.thrown = { error };
        this.perform(
          this.engine.core.news(this.time(), this.handle, attempt.number, Tidings.Accepted, verdict?.value ? 1 : 0),
        );
      },
    );
  }

  #shrink(target: number): void {
    const shrink = async (): Promise<string | undefined> => {
      const smaller = await this.context.host.shrink?.(
        this.requestCopy(target),
        this.context.runtime.destination(target).target,
      );
      this.shrunk = (this.shrunk ?? new Map()).set(target, smaller);
      return smaller == null ? undefined : this.requestJson(smaller);
    };
    ask(shrink, (json) => this.signal(Signal.Shrunk, this.engine.put(json?.value)));
  }

  #supply(source: () => unknown, isCause = false): void {
    ask(source, (answer, error) => {
      if (!answer && (isCause || error instanceof UsageError)) this.#cause = { error };
      this.supplied = answer?.value;
      this.signal(Signal.Supplied, answer ? 1 : 0);
    });
  }

  /** A call's operations run in order: a release must not overtake its own claim. */
  #store(ticket: number, operation: StoreOp): void {
    const answer = (answered: boolean, found?: string): void =>
      this.perform(this.engine.core.stored(this.time(), this.handle, ticket, answered, found));
    const start = (): Promise<string | undefined> => operate(this.context, operation);
    this.#storing = (this.#storing?.then(start) ?? start()).then(
      (found) => answer(true, found),
      (error) => {
        this.#storeError = error;
        answer(false);
      },
    );
    keepAlive(this.context, this.#storing);
  }

  #errorOf(failure: Failure, report: Report): PolicyError {
    if (failure.class === 'store') return policyError(failure, report, this.#storeError);
    const blamed = this.blamed(failure);
    return policyError(failure, report, this.#cause ? this.#cause.error : blamed && causeOf(blamed, failure));
  }

  protected damaged(report: Report, cause: unknown): PolicyError {
    return damaged(report, cause);
  }

  /** The attempt whose reply is the cause of a failure. */
  protected blamed(failure: Failure): Attempt | undefined {
    return failure.blamed === undefined ? undefined : this.attempt(failure.blamed);
  }

  protected conclude(done: Done, cancelled: { reason: unknown } | undefined): void {
    if (done.op !== Op.Failed) return this.finish(done, undefined);
    const isCallersOwn = cancelled && done.failure.class === 'cancelled';
    this.finish(done, isCallersOwn ? cancelled.reason : this.#errorOf(done.failure, done.report));
  }
}

/** Runs one of the caller's hooks, which may throw, reject or take its time. */
function ask<T>(
  hook: () => T | PromiseLike<T>,
  then: (answer: { value: T } | undefined, error?: unknown) => void,
): void {
  new Promise<T>((resolve) => resolve(hook())).then(
    (value) => then({ value }),
    (error) => then(undefined, error),
  );
}
