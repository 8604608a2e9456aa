import type { Counter, Gauge, Histogram, Meter } from '@opentelemetry/api';

export type Instruments = Record<'duration' | 'firstChunk' | 'attemptDuration' | 'waitDuration', Histogram> &
  Record<'inputTokens' | 'outputTokens' | 'calls' | 'skips' | 'alerts', Counter> & { breaker: Gauge };

export function instrumentsOf(meter: Meter): Instruments {
  // Doubling from 10 ms to past the default deadline. The SDK's own buckets are meant for milliseconds.
  const advice = { explicitBucketBoundaries: Array.from({ length: 17 }, (_, power) => 2 ** power / 100) };
  const seconds = (name: string, description: string): Histogram =>
    meter.createHistogram(name, { description, unit: 's', advice });
  const count = (name: string, unit: string, description: string): Counter =>
    meter.createCounter(name, { description, unit });
  return {
    duration: seconds('gen_ai.client.inference.duration', 'A call, with its retries and waits.'),
    firstChunk: seconds(
      'gen_ai.client.inference.time_to_first_chunk',
      'From the start of a call to its first content.',
    ),
    inputTokens: count('gen_ai.client.inference.usage.input_tokens', '{token}', 'Input tokens of all attempts.'),
    outputTokens: count('gen_ai.client.inference.usage.output_tokens', '{token}', 'Output tokens of all attempts.'),
    attemptDuration: seconds('breakwater.attempt.duration', 'One request to one target.'),
    waitDuration: seconds('breakwater.wait.duration', 'A wait, as it was planned.'),
    calls: count('breakwater.calls', '{call}', 'Calls that have ended.'),
    skips: count('breakwater.skips', '{skip}', 'Times that a target was passed over.'),
    alerts: count('breakwater.alerts', '{alert}', 'Alerts raised.'),
    breaker: meter.createGauge('breakwater.breaker.state', { description: '0 is closed, 1 half-open and 2 open.' }),
  };
}
