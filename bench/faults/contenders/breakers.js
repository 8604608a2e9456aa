// Retries around a chain of breakers, one for each target.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ConsecutiveBreaker,
  circuitBreaker,
  DelegateBackoff,
  handleAll,
  handleWhen,
  retry,
  TimeoutStrategy,
  timeout,
  wrap,
} from 'cockatiel';
import CircuitBreaker from 'opossum';
import pRetry from 'p-retry';
import { carefulAttempt } from './openai.js';
import { ATTEMPT_MS, BREAKER_FAILURES, backoffMs, FIRST_TOKEN_MS, HALF_OPEN_MS, RETRIES } from './settings.js';

/** A rate limit is left to Retry-After: opening a breaker on it would only add failures. */
const tripsBreaker = (error) => error.code !== 'rate_limit_exceeded';
const pauseAfter = (attempt, error) => backoffMs(attempt, error.headers?.get('retry-after'));
const limitOf = ({ stream }) => (stream ? FIRST_TOKEN_MS : ATTEMPT_MS);

const contender =
  (guard, withRetries) =>
  ({ fetch, targets }) =>
  () => {
    const chain = targets
      .map((target) => guard(carefulAttempt(target, fetch)))
      .reduceRight((next, first) => (request) => first(request).catch(() => next(request)));
    return async (request) => (await withRetries(() => chain(request), request.signal))();
  };

export const cockatiel = contender(
  (attempt) => {
    const breaker = circuitBreaker(handleWhen(tripsBreaker), {
      breaker: new ConsecutiveBreaker(BREAKER_FAILURES),
      halfOpenAfter: HALF_OPEN_MS,
    });
    const limit = (request) =>
      timeout(limitOf(request), { strategy: TimeoutStrategy.Aggressive, abortOnReturn: false });
    return (request) => wrap(breaker, limit(request)).execute(({ signal }) => attempt(request, signal), request.signal);
  },
  (call, signal) => {
    const backoff = new DelegateBackoff(({ attempt, result }) => pauseAfter(attempt, result.error));
    return retry(handleAll, { maxAttempts: RETRIES, backoff }).execute(call, signal);
  },
);

export const opossum = contender(
  (attempt) => {
    // Its own timeout can abort only one controller, which all calls share.
    const timed = (request) => {
      const controller = new AbortController();
      const timer = setTimeout(() => controller.abort(), limitOf(request));
      return attempt(request, controller.signal).finally(() => clearTimeout(timer));
    };
    const breaker = new CircuitBreaker(timed, {
      timeout: false,
      volumeThreshold: BREAKER_FAILURES,
      errorThresholdPercentage: 50,
      resetTimeout: HALF_OPEN_MS,
      errorFilter: (error) => !tripsBreaker(error),
    });
    return (request) => breaker.fire(request);
  },
  // p-retry's own backoff knows neither full jitter nor Retry-After.
  (call, signal) =>
    pRetry(call, {
      retries: RETRIES,
      signal,
      minTimeout: 0,
      shouldRetry: ({ error, attemptNumber }) => sleep(pauseAfter(attemptNumber, error), true),
    }),
);
