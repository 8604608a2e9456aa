import {
  type Attributes,
  context,
  type HrTime,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { Class } from '../generated/types.ts';
import type { PolicyEvent } from '../options/types.ts';

export type EventOf<Type> = Extract<PolicyEvent, { type: Type }>;

/** A cancel is the caller's choice, or a race that another attempt won. */
export function errorType(kind: Class): Attributes {
  return kind === 'ok' || kind === 'cancelled' ? {} : { 'error.type': kind };
}

/** The SDK would have to guess whether a bare number counts from the epoch. */
function timeOf(ms: number): HrTime {
  return [Math.floor(ms / 1000), Math.round((ms % 1000) * 1e6)];
}

function end(span: Span, at: number, attributes: Attributes): void {
  span.setAttributes(attributes);
  if (attributes['error.type']) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end(timeOf(at));
}

/** The spans of a call that has not ended. */
export class CallTrace {
  /** The GenAI attributes of the first request. A call that sent none made no inference. */
  request: Attributes | undefined;
  /** When an attempt first had content. */
  firstChunkAt: number | undefined;
  readonly #tracer: Tracer;
  readonly #span: Span;
  readonly #attempts = new Map<number, Span>();
  readonly #usage: Record<string, number> = {};
  #answeredBy: string | undefined;

  /** `request` is given if the call begins by sending, since a sampler sees only what a span starts with. */
  constructor(tracer: Tracer, event: PolicyEvent, request: Attributes | undefined) {
    this.#tracer = tracer;
    this.#span = tracer.startSpan(request ? nameOf(request) : `breakwater ${event.workflow}`, {
      kind: SpanKind.CLIENT,
      startTime: timeOf(event.type === 'outcome' ? event.at - event.durationMs : event.at),
      attributes: { 'breakwater.call.id': event.id, 'breakwater.workflow': event.workflow, ...request },
    });
  }

  sent({ at, number, target, model, waitMs, probe }: EventOf<'send'>, request: Attributes): void {
    if (!this.request) this.#span.updateName(nameOf(request)).setAttributes(request);
    this.request ??= request;
    const attributes = {
      'breakwater.target': target,
      'breakwater.attempt.model': model,
      'breakwater.attempt.number': number,
      'breakwater.attempt.wait': waitMs / 1000,
      'breakwater.attempt.probe': probe,
    };
    const options = { kind: SpanKind.CLIENT, startTime: timeOf(at), attributes };
    const parent = trace.setSpan(context.active(), this.#span);
    this.#attempts.set(number, this.#tracer.startSpan(`attempt ${target}`, options, parent));
  }

  landed(attempt: EventOf<'attempt'>): void {
    const { at, number, tokens, firstTokenMs, durationMs } = attempt;
    if (firstTokenMs !== undefined) this.firstChunkAt ??= at - durationMs + firstTokenMs;
    if (attempt.class === 'ok') this.#answeredBy = attempt.model;
    for (const kind of ['input', 'output'] as const) {
      const name = `gen_ai.usage.${kind}_tokens`;
      if (tokens[kind] !== undefined) this.#usage[name] = (this.#usage[name] ?? 0) + tokens[kind];
    }
    const span = this.#attempts.get(number);
    if (!span) return;
    this.#attempts.delete(number);
    // No `gen_ai` names here: a dashboard that sums them would count each call twice.
    end(span, at, {
      'breakwater.class': attempt.class,
      'breakwater.attempt.hedge': attempt.hedge,
      'breakwater.attempt.maybe_billed': attempt.maybeBilled,
      'breakwater.attempt.input_tokens': tokens.input,
      'breakwater.attempt.output_tokens': tokens.output,
      'breakwater.attempt.time_to_first_chunk': firstTokenMs === undefined ? undefined : firstTokenMs / 1000,
      'http.response.status_code': attempt.status,
      ...errorType(attempt.class),
    });
  }

  note({ type, at }: PolicyEvent, attributes: Attributes): void {
    this.#span.addEvent(`breakwater.${type}`, attributes, timeOf(at));
  }

  ended(event: EventOf<'outcome'>, secondsToFirstChunk: number | undefined): void {
    end(this.#span, event.at, {
      ...this.#usage,
      'gen_ai.response.model': this.#answeredBy,
      'gen_ai.response.time_to_first_chunk': secondsToFirstChunk,
      'breakwater.outcome': event.outcome,
      'breakwater.class': event.class,
      'breakwater.served_by': event.servedBy,
      'breakwater.degraded': event.degraded,
      'breakwater.attempts': event.attempts,
      ...errorType(event.class),
    });
  }

  /** Its end is not known, so it is neither a success nor an error. */
  abandon(at: number): void {
    for (const span of [...this.#attempts.values(), this.#span]) end(span, at, { 'breakwater.abandoned': true });
  }
}

function nameOf(request: Attributes): string {
  return `${request['gen_ai.operation.name']} ${request['gen_ai.request.model'] ?? ''}`.trimEnd();
}
