import type { Clock } from '../clock.ts';
import type { Generation } from './answer.ts';
import type { Dialect, Frame } from './dialects/dialect.ts';
import { ConnectionLost, type Step } from './exchange.ts';
import type { Break } from './fault.ts';

/** All that decides what a streamed body says, and when. */
export interface StreamPlan {
  clock: Clock;
  dialect: Dialect;
  generation: Generation;
  frames: Iterable<Frame>;
  fault: Break | undefined;
  /** The clock's time for the first token. Later ones follow on a fixed schedule, however slow the reader is. */
  firstTokenAt: number;
  tokenMs: number;
  pingMs: number | undefined;
  /** Told the number of tokens in each event that is sent. */
  bill(tokens: number): void;
}

export function* streamSteps(plan: StreamPlan): Generator<Step> {
  const { clock, dialect, generation, fault, firstTokenAt, tokenMs, pingMs } = plan;
  let sent = 0;
  let calls = 0;
  for (const frame of plan.frames) {
    if (fault && breaksBefore(frame, fault, sent, generation)) break;
    if (frame.kind !== 'framing' && frame.kind !== 'end') {
      const due = firstTokenAt + sent * tokenMs;
      if (pingMs) yield* pingUntil(due, pingMs, dialect.ping, clock);
      if (due > clock.now()) yield { until: due };
      // Gemini and Ollama send all of a call's fragments in one event.
      const next =
        frame.kind === 'word' ? Math.min(sent + generation.wordsEach, tokensThroughCall(generation, -1)) : sent + 1;
      const total = frame.kind === 'last_fragment' ? tokensThroughCall(generation, calls++) : next;
      plan.bill(total - sent);
      sent = total;
    }
    yield frame.text;
  }
  if (fault) yield* breakSteps(fault, dialect.errorEvent(fault.error ?? 'overloaded'), dialect.ping, clock);
}

/** A whole answer that goes wrong. An `error_event` is an error body under status 200, as gateways send. */
export function* brokenWholeSteps(json: string, fault: Break, dialect: Dialect, clock: Clock): Generator<Step> {
  const share = { before_content: 0, after_content: 0.5, mid_tool_call: 0.5, before_end: 0.99, after_end: 1 };
  const sent = json.slice(0, json.length * share[fault.at ?? 'after_content']);
  if (sent && fault.type !== 'error_event') yield sent;
  yield* breakSteps(fault, JSON.stringify(dialect.error(fault.error ?? 'overloaded').body), ' ', clock);
}

export function* breakSteps(fault: Break, errorText: string, ping: string, clock: Clock): Generator<Step> {
  if (fault.type === 'error_event') yield errorText;
  if (fault.type === 'cut') throw new ConnectionLost('in_body');
  if (fault.type !== 'stall') return;
  if (fault.pingMs) yield* pingUntil(Infinity, fault.pingMs, ping, clock);
  yield { until: Infinity };
}

export function* withCrlf(steps: Iterable<Step>): Generator<Step> {
  for (const step of steps) yield typeof step === 'string' ? step.replaceAll('\n', '\r\n') : step;
}

function breaksBefore({ kind }: Frame, { at = 'after_content' }: Break, sent: number, generation: Generation): boolean {
  if (at === 'after_end') return false;
  if (kind === 'end') return true;
  if (at === 'before_content') return kind !== 'framing';
  if (at === 'mid_tool_call') return kind === 'last_fragment';
  return at === 'after_content' && sent >= Math.ceil(generation.outputTokens / 2) && sent > 0;
}

function tokensThroughCall({ outputTokens, toolCalls }: Generation, index: number): number {
  return toolCalls.slice(index + 1).reduce((left, call) => left - call.fragments.length, outputTokens);
}

function* pingUntil(end: number, pingMs: number, ping: string, clock: Clock): Generator<Step> {
  while (clock.now() + pingMs < end) {
    yield { until: clock.now() + pingMs };
    yield ping;
  }
}
