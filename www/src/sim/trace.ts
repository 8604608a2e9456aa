import type { Class, PolicyEvent, Reason } from 'llm-breakwater';
import type { Name } from './providers.ts';
import type { Result } from './tally.ts';

export interface AttemptSpan {
  kind: 'attempt';
  target: Name;
  number: number;
  role: 'attempt' | 'probe' | 'hedge';
  class?: Class;
  status?: number;
}

/** A stretch of one call. It has no `to` while it lasts. */
export type Span = { from: number; to?: number } & (
  | AttemptSpan
  | { kind: 'wait'; reason: Reason }
  | { kind: 'skip'; target: Name; reason: Reason }
);

/** One call's history, put together from the policy's events. */
export class Trace {
  readonly number: number;
  readonly from: number;
  readonly spans: Span[] = [];
  end: { at: number; result: Result; class: Class } | undefined;
  #hedgeNumber = 0;

  constructor(number: number, from: number) {
    this.number = number;
    this.from = from;
  }

  /** Whether more happened than a skip or one good attempt. */
  get isEventful(): boolean {
    return this.spans.some((span) =>
      span.kind === 'attempt' ? span.class !== 'ok' || span.role !== 'attempt' : span.kind === 'wait',
    );
  }

  note(event: PolicyEvent): void {
    const { at: from } = event;
    switch (event.type) {
      case 'hedge':
        this.#hedgeNumber = event.number;
        break;
      case 'send': {
        const { number } = event;
        const role = event.probe ? 'probe' : number === this.#hedgeNumber ? 'hedge' : 'attempt';
        this.#endWait(from);
        this.spans.push({ kind: 'attempt', from, target: event.target as Name, number, role });
        break;
      }
      case 'attempt': {
        const span = this.spans.find((each) => each.kind === 'attempt' && each.number === event.number);
        Object.assign(span ?? {}, { to: from, class: event.class, status: event.status });
        break;
      }
      case 'wait': {
        // A call in line is told of its wait again each time that it wakes.
        const last = this.spans.at(-1);
        if (last?.kind === 'wait' && last.reason === event.reason) break;
        this.#endWait(from);
        this.spans.push({ kind: 'wait', from, reason: event.reason });
        break;
      }
      case 'skip':
        this.spans.push({ kind: 'skip', from, to: from, target: event.target as Name, reason: event.reason });
        break;
      case 'outcome': {
        const result = event.outcome === 'last_resort' ? 'template' : ((event.servedBy as Name) ?? 'error');
        this.#endWait(from);
        this.end = { at: from, result, class: event.class };
      }
    }
  }

  #endWait(at: number): void {
    for (const span of this.spans) if (span.kind === 'wait') span.to ??= at;
  }
}
