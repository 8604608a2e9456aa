import type { Clock } from '../clock.ts';
import { type Fault, isRefusal } from './fault.ts';
import { refuse } from './refusal.ts';
import type { FakeFormat } from './request.ts';

/** What Node's fetch throws when the peer drops the connection. */
export class ConnectionLost extends TypeError {
  constructor(when: 'before_headers' | 'in_body') {
    const [message, detail, code] =
      when === 'before_headers'
        ? ['fetch failed', 'read ECONNRESET', 'ECONNRESET']
        : ['terminated', 'other side closed', 'UND_ERR_SOCKET'];
    super(message, { cause: Object.assign(new Error(detail), { code }) });
  }
}

/** Bytes to send, or a time to wait for. */
export type Step = string | Uint8Array | { until: number };

const encoder = new TextEncoder();

/** One request's connection. However it ends, it leaves no timer and no listener behind. */
export class Exchange {
  readonly clock: Clock;
  readonly #signal: AbortSignal | undefined;
  readonly #onClose: () => void;
  #closed = false;
  #timer: unknown;
  #interrupt: ((reason: unknown) => void) | undefined;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor(clock: Clock, signal: AbortSignal | undefined, onClose: () => void) {
    this.clock = clock;
    this.#signal = signal;
    this.#onClose = onClose;
    signal?.addEventListener('abort', this.#abort);
  }

  /** Runs `respond`. The exchange ends with it, unless it has begun a body with `stream`. */
  async run(respond: () => Promise<Response>): Promise<Response> {
    try {
      const response = await respond();
      this.#signal?.throwIfAborted();
      return response;
    } finally {
      if (!this.#body) this.#close();
    }
  }

  /** Plays the part of a fault that comes before any answer. It gives a Response if the fault is all there is. */
  async suffer(fault: Fault, format: FakeFormat, headers?: Record<string, string>): Promise<Response | undefined> {
    if (fault.delayMs) await this.wait(fault.delayMs);
    if (fault.type === 'hang') await this.wait(Infinity);
    if (fault.type === 'reset') throw new ConnectionLost('before_headers');
    return isRefusal(fault) ? refuse(fault, format, headers) : undefined;
  }

  /** Rejects if the client goes away first. */
  wait(ms: number): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#closed) return reject(this.#signal?.reason);
      this.#interrupt = reject;
      if (ms !== Infinity) this.#timer = this.clock.setTimeout(resolve, ms);
    });
  }

  /** A body that takes its next step only when it is read, so that a cut never discards bytes already sent. */
  stream(steps: Iterator<Step> | AsyncIterator<Step>): ReadableStream<Uint8Array> {
    const pull = async (body: ReadableStreamDefaultController<Uint8Array>) => {
      try {
        for (;;) {
          const next = steps.next();
          const { done, value } = next instanceof Promise ? await next : next;
          if (done) break;
          if (typeof value === 'string') return body.enqueue(encoder.encode(value));
          if (value instanceof Uint8Array) return body.enqueue(value);
          const ms = value.until - this.clock.now();
          if (ms > 0) await this.wait(ms);
        }
        body.close();
      } catch (error) {
        body.error(error);
      }
      this.#close();
    };
    const start = (body: ReadableStreamDefaultController<Uint8Array>) => {
      this.#body = body;
    };
    return new ReadableStream({ start, pull, cancel: (reason) => this.#close(reason) }, { highWaterMark: 0 });
  }

  readonly #abort = (): void => {
    this.#body?.error(this.#signal?.reason);
    this.#close(this.#signal?.reason);
  };

  #close(reason?: unknown): void {
    if (this.#closed) return;
    this.#closed = true;
    if (this.#timer !== undefined) this.clock.clearTimeout(this.#timer);
    this.#signal?.removeEventListener('abort', this.#abort);
    this.#interrupt?.(reason);
    this.#onClose();
  }
}
