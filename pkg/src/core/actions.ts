import { type Core, Op } from '../generated/core.js';
import type {
  AttemptReport,
  Class,
  Event,
  Handover,
  Outcome,
  Reason,
  Report,
  Skip,
  StoreOp,
} from '../generated/types.ts';
import { CLASSES, HANDOVERS, OUTCOMES, REASONS } from '../generated/types.ts';
import { fromCore } from './json.ts';

export interface Failure {
  class: Class;
  /** The HTTP status that stands for the class. */
  status: number;
  retryAfterMs: number | undefined;
  blamed: number | undefined;
  handover: Handover;
  message: string;
  providerError: string | undefined;
}

export type Send = { op: Op.Send; attempt: number; target: number; remainingMs: number; rerouted: boolean };
export type Commit = { op: Op.Commit; attempt: number; outcome: Outcome; degraded: boolean; servedBy: string };
/** `text` has its JSON escapes in. Empty `data` stands for the item that was passed in. */
export type Hold = { op: Op.Hold; attempt: number; text: string | undefined; data: string | undefined };
export type Done =
  | { op: Op.Answer | Op.Partial | Op.Unknown; report: Report }
  | { op: Op.Recorded; text: string; report: Report }
  | { op: Op.Failed; failure: Failure; report: Report };

/** What only the caller's hooks or the store can say. */
export type Question =
  | { op: Op.Accept; attempt: number }
  | { op: Op.Effect | Op.Record }
  | { op: Op.Consent; from: number; to: number }
  | { op: Op.Shrink; target: number }
  | { op: Op.LastResort; failure: Failure; report: Report }
  | { op: Op.Store; ticket: number; operation: StoreOp };

export type Action =
  | Send
  | Commit
  | Hold
  | Done
  | Question
  | { op: Op.Abort; attempt: number }
  | { op: Op.Wake; delayMs: number }
  | { op: Op.Wait; untilMs: number; reason: Reason }
  | { op: Op.Deliver; attempt: number; keep: number }
  | { op: Op.Reset }
  | { op: Op.Share; ticket: number; operation: StoreOp }
  | { op: Op.Event; event: Event };

/** Reads what `bindings/src/outbox.rs` writes, field for field in the same order. */
export class ActionReader {
  readonly #core: Core;
  readonly #memory: WebAssembly.Memory;
  readonly #names: string[] = [];
  #numbers = new Float64Array(0);
  #at = 0;
  #engine = -1;
  #idPrefix = '';

  constructor(core: Core, memory: WebAssembly.Memory) {
    this.#core = core;
    this.#memory = memory;
  }

  /** Reads all of a step's actions before any is carried out, since that may cause the next step. */
  read(address: number, into: Action[]): void {
    this.#seek(address);
    for (let op: Op = this.#number(); op !== Op.End; op = this.#number()) into.push(this.#action(op));
  }

  /** The handle, the target, the time left and the wake-up of a direct call. */
  readDirect(address: number): [number, number, number, number] {
    this.#seek(address);
    return [this.#number(), this.#whole(), this.#number(), this.#whole()];
  }

  readReport(address: number): Report {
    this.#seek(address);
    return this.#report();
  }

  #seek(address: number): void {
    // When the memory grows, its old views become empty.
    if (this.#numbers.length === 0) this.#numbers = new Float64Array(this.#memory.buffer);
    this.#at = address >>> 3;
  }

  #action(op: Exclude<Op, Op.End>): Action {
    switch (op) {
      case Op.Send:
        return {
          op,
          attempt: this.#whole(),
          target: this.#whole(),
          remainingMs: this.#number(),
          rerouted: this.#flag(),
        };
      case Op.Abort:
      case Op.Accept:
        return { op, attempt: this.#whole() };
      case Op.Wake:
        return { op, delayMs: this.#whole() };
      case Op.Wait:
        return { op, untilMs: this.#number(), reason: this.#word(REASONS) };
      case Op.Hold:
        return { op, attempt: this.#whole(), text: this.#text(), data: this.#text() };
      case Op.Commit: {
        const [attempt, outcome, degraded] = [this.#whole(), this.#word(OUTCOMES), this.#flag()];
        return { op, attempt, outcome, degraded, servedBy: this.#name() as string };
      }
      case Op.Deliver:
        return { op, attempt: this.#whole(), keep: this.#whole() };
      case Op.Reset:
      case Op.Effect:
      case Op.Record:
        return { op };
      case Op.Consent:
        return { op, from: this.#whole(), to: this.#whole() };
      case Op.Shrink:
        return { op, target: this.#whole() };
      case Op.Store:
      case Op.Share:
        return { op, ticket: this.#number(), operation: fromCore(this.#core.take()) };
      case Op.Event:
        return { op, event: fromCore(this.#core.take()) };
      case Op.Answer:
      case Op.Partial:
      case Op.Unknown:
        return { op, report: this.#report() };
      case Op.Recorded:
        return { op, text: this.#core.take(), report: this.#report() };
      case Op.LastResort:
      case Op.Failed:
        return { op, failure: this.#failure(), report: this.#report() };
    }
  }

  #failure(): Failure {
    return {
      class: this.#word(CLASSES),
      status: this.#whole(),
      retryAfterMs: this.#optional(),
      blamed: this.#optional(),
      handover: this.#word(HANDOVERS),
      message: this.#core.take(),
      providerError: this.#core.take(),
    };
  }

  #report(): Report {
    const engine = this.#number();
    if (engine !== this.#engine) [this.#engine, this.#idPrefix] = [engine, `${engine.toString(16)}-`];
    return {
      id: this.#idPrefix + this.#number(),
      outcome: this.#word(OUTCOMES),
      servedBy: this.#name(),
      degraded: this.#flag(),
      complete: this.#flag(),
      attempts: this.#attempts(),
      skipped: this.#skips(),
    };
  }

  #attempts(): AttemptReport[] {
    const count = this.#whole();
    return count === 1 ? [this.#attempt()] : Array.from({ length: count }, () => this.#attempt());
  }

  #attempt(): AttemptReport {
    return {
      number: this.#whole(),
      target: this.#name() as string,
      model: this.#name(),
      class: this.#word(CLASSES),
      status: this.#optional(),
      waitMs: this.#number(),
      firstTokenMs: this.#optional(),
      durationMs: this.#number(),
      tokens: { input: this.#optional(), output: this.#optional() },
      maybeBilled: this.#flag(),
      hedge: this.#flag(),
      shrunk: this.#flag(),
    };
  }

  #skips(): Skip[] {
    const skips: Skip[] = [];
    for (let left = this.#whole(); left > 0; left--)
      skips.push({ target: this.#name() as string, reason: this.#word(REASONS) });
    return skips;
  }

  #number(): number {
    return this.#numbers[this.#at++] as number;
  }

  #whole(): number {
    return this.#number() | 0;
  }

  #flag(): boolean {
    return this.#number() === 1;
  }

  #optional(): number | undefined {
    const number = this.#number();
    return number < 0 ? undefined : number;
  }

  #word<Word>(words: readonly Word[]): Word {
    return words[this.#whole()] as Word;
  }

  #text(): string | undefined {
    const length = this.#optional();
    return length ? this.#core.take() : length === 0 ? '' : undefined;
  }

  #name(): string | undefined {
    const slot = this.#number();
    if (slot < 0) return undefined;
    if (slot !== (slot | 0)) this.#names[slot | 0] = this.#core.take();
    return this.#names[slot | 0];
  }
}
