import {
  type Attributes,
  type MeterProvider,
  metrics,
  type Tracer,
  type TracerProvider,
  trace,
} from '@opentelemetry/api';
import { type Check, check, OBJECT, TEXT } from '../options/check.ts';
import type { PolicyEvent } from '../options/types.ts';
import { CallTrace, type EventOf, errorType } from './call-trace.ts';
import { type Instruments, instrumentsOf } from './instruments.ts';

export interface TelemetryOptions {
  /** The default is the global one, as of the first event. */
  tracerProvider?: TracerProvider;
  /** The default is the global one, as of the first event. */
  meterProvider?: MeterProvider;
  /** `gen_ai.provider.name` by target, as in `{ claude: 'anthropic' }`. The default is the target's name. */
  providers?: Record<string, string>;
  /** `gen_ai.operation.name`. The default is `chat`. */
  operation?: string;
  /** Past this many open calls, the spans of the oldest are ended as abandoned. The default is 2,000. */
  maxOpenCalls?: number;
}

const SCOPE = 'llm-breakwater';
const BREAKER_LEVELS = { closed: 0, half_open: 1, open: 2 };
const CHECKS: Record<keyof TelemetryOptions, Check> = {
  tracerProvider: [(value) => typeof (value as TracerProvider)?.getTracer === 'function', 'a TracerProvider'],
  meterProvider: [(value) => typeof (value as MeterProvider)?.getMeter === 'function', 'a MeterProvider'],
  providers: OBJECT,
  operation: TEXT,
  maxOpenCalls: [(value) => Number.isInteger(value) && (value as number) > 0, 'a whole number above 0'],
};

/** A listener for `onEvent` that makes a span of each call, a child of each attempt, and metrics. */
export function telemetry(options: TelemetryOptions = {}): (event: PolicyEvent) => void {
  check('options', options, OBJECT);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(CHECKS, name)) throw new TypeError(`telemetry has no option "${name}"`);
    if (value !== undefined) check(name, value, CHECKS[name as keyof TelemetryOptions]);
  }
  let recorder: Recorder | undefined;
  return (event) => {
    // A meter that is got before the SDK is registered stays silent for good.
    recorder ??= new Recorder(options);
    recorder.record(event);
  };
}

class Recorder {
  readonly #tracer: Tracer;
  readonly #instruments: Instruments;
  readonly #providers: Map<string, string>;
  readonly #operation: string;
  readonly #maxOpenCalls: number;
  /** Oldest first. A cancelled Workers request runs no more code, so some calls never tell of their end. */
  readonly #calls = new Map<string | undefined, CallTrace>();

  constructor({
    tracerProvider,
    meterProvider,
    providers = {},
    operation = 'chat',
    maxOpenCalls = 2000,
  }: TelemetryOptions) {
    this.#tracer = (tracerProvider ?? trace).getTracer(SCOPE);
    this.#instruments = instrumentsOf((meterProvider ?? metrics).getMeter(SCOPE));
    this.#providers = new Map(Object.entries(providers));
    this.#operation = operation;
    this.#maxOpenCalls = maxOpenCalls;
  }

  record(event: PolicyEvent): void {
    if (event.type === 'outcome') return this.#ended(event);
    if (event.type === 'attempt') return this.#landed(event);
    if (event.type === 'send') {
      const request = this.#requestOf(event);
      return this.#open(event, request).sent(event, request);
    }
    const { waitDuration, skips, breaker, alerts } = this.#instruments;
    const call = this.#calls.get(event.id);
    const target = { 'breakwater.target': event.target };
    const where = { 'breakwater.workflow': event.workflow, ...target };
    switch (event.type) {
      case 'wait':
        waitDuration.record(event.delayMs / 1000, defined({ ...where, 'breakwater.reason': event.reason }));
        return this.#open(event).note(
          event,
          defined({ ...target, 'breakwater.reason': event.reason, 'breakwater.delay': event.delayMs / 1000 }),
        );
      case 'skip':
        skips.add(1, { ...where, 'breakwater.reason': event.reason });
        return this.#open(event).note(event, { ...target, 'breakwater.reason': event.reason });
      case 'hedge':
        return call?.note(event, { ...target, 'breakwater.late_attempt': event.late });
      case 'breaker':
        breaker.record(BREAKER_LEVELS[event.state], target);
        return call?.note(event, { ...target, 'breakwater.state': event.state, 'breakwater.reason': event.reason });
      case 'alert':
        alerts.add(1, defined({ ...where, 'breakwater.alert': event.alert }));
        return call?.note(event, defined({ ...target, 'breakwater.alert': event.alert }));
      default:
        event satisfies never;
    }
  }

  #open(event: PolicyEvent, request?: Attributes): CallTrace {
    let call = this.#calls.get(event.id);
    if (call) return call;
    if (this.#calls.size >= this.#maxOpenCalls) {
      const [id, oldest] = this.#calls.entries().next().value as [string, CallTrace];
      this.#calls.delete(id);
      oldest.abandon(event.at);
    }
    call = new CallTrace(this.#tracer, event, request);
    this.#calls.set(event.id, call);
    return call;
  }

  #requestOf({ target, model }: EventOf<'send' | 'attempt'>): Attributes {
    return defined({
      'gen_ai.operation.name': this.#operation,
      'gen_ai.provider.name': this.#providers.get(target) ?? target,
      'gen_ai.request.model': model,
    });
  }

  #landed(attempt: EventOf<'attempt'>): void {
    const { attemptDuration, inputTokens, outputTokens } = this.#instruments;
    const where = { 'breakwater.workflow': attempt.workflow, 'breakwater.target': attempt.target };
    const how = { 'breakwater.class': attempt.class, 'breakwater.attempt.hedge': attempt.hedge };
    attemptDuration.record(attempt.durationMs / 1000, { ...where, ...how });
    const billed = { ...this.#requestOf(attempt), ...where };
    if (attempt.tokens.input) inputTokens.add(attempt.tokens.input, billed);
    if (attempt.tokens.output) outputTokens.add(attempt.tokens.output, billed);
    this.#calls.get(attempt.id)?.landed(attempt);
  }

  #ended(event: EventOf<'outcome'>): void {
    const { calls, duration, firstChunk } = this.#instruments;
    const call = this.#calls.get(event.id) ?? new CallTrace(this.#tracer, event, undefined);
    this.#calls.delete(event.id);
    const workflow = { 'breakwater.workflow': event.workflow };
    calls.add(1, {
      ...workflow,
      'breakwater.outcome': event.outcome,
      'breakwater.class': event.class,
      'breakwater.degraded': event.degraded,
    });
    const began = event.at - event.durationMs;
    const toFirstChunk = call.firstChunkAt === undefined ? undefined : (call.firstChunkAt - began) / 1000;
    if (call.request) {
      duration.record(event.durationMs / 1000, { ...call.request, ...workflow, ...errorType(event.class) });
      if (toFirstChunk !== undefined) firstChunk.record(toFirstChunk, { ...call.request, ...workflow });
    }
    call.ended(event, toFirstChunk);
  }
}

/** An exporter would write an undefined attribute of a metric as an empty label. */
function defined(attributes: Attributes): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}
