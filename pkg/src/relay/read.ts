// The page's end of a relay. It needs no wasm.

import { PolicyError, type PolicyErrorDetails } from '../errors.ts';
import type { Class, Reason } from '../generated/types.ts';
import { check } from '../options/check.ts';
import type { StreamEvent } from '../stream.ts';
import { DEADLINE_PARAMETER, DURATION, HEARTBEAT_MS, type Message } from './protocol.ts';

/** An event of `policy.stream`. A wait is by this device's clock, and has no `skip`, since a relay runs one way. */
export type RelayedEvent = Exclude<StreamEvent, { type: 'wait' }> | { type: 'wait'; untilMs: number; reason: Reason };

export interface FetchEventsInit extends RequestInit {
  /** The whole call. The relay is told, and ends its own work a little sooner. */
  deadlineMs?: number;
  /** The longest silence, after which the connection counts as lost. The default is three heartbeats: 45 s. */
  idleMs?: number;
  fetch?: (input: string, init: RequestInit) => Promise<Response>;
}

/**
 * Reads the events that `relay` sends. As from `policy.stream`, they finish with `end` or throw a `PolicyError`:
 * a connection that is cut is never a quiet end. Nothing is sent until the first event is asked for.
 */
export function fetchEvents(url: string | URL, init: FetchEventsInit = {}): AsyncIterableIterator<RelayedEvent> {
  for (const name of ['deadlineMs', 'idleMs'] as const) if (init[name] !== undefined) check(name, init[name], DURATION);
  const stop = new AbortController();
  const events = read(withDeadline(String(url), init.deadlineMs), init, stop);
  return {
    next: () => events.next(),
    // A generator cannot return while it waits for the network.
    return() {
      stop.abort();
      return events.return();
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/** The URL may be relative, and its query is left as it was written. */
function withDeadline(url: string, deadlineMs: number | undefined): string {
  const address = url.split('#')[0] as string;
  return deadlineMs ? `${address}${address.includes('?') ? '&' : '?'}${DEADLINE_PARAMETER}=${deadlineMs}` : url;
}

async function* read(
  url: string,
  { deadlineMs, idleMs = 3 * HEARTBEAT_MS, fetch: send = fetch, ...init }: FetchEventsInit,
  stop: AbortController,
): AsyncGenerator<RelayedEvent, void> {
  const signal = init.signal ? AbortSignal.any([init.signal, stop.signal]) : stop.signal;
  let lost: Class = 'network';
  const giveUpIn = (ms: number, why: () => PolicyError) => setTimeout(() => stop.abort(why()), ms);
  const unlessSilent = <Value>(pending: Promise<Value>): Promise<Value> => {
    const timer = giveUpIn(idleMs, () => failure(lost, `the relay was silent for ${idleMs} ms`));
    return pending.finally(() => clearTimeout(timer));
  };
  const deadline =
    deadlineMs === undefined
      ? undefined
      : giveUpIn(deadlineMs, () => failure('deadline', `the relay did not finish in ${deadlineMs} ms`));
  try {
    const response = await unlessSilent(send(url, { ...init, signal }));
    if (!response.ok || !response.body || !/event-stream/i.test(response.headers.get('content-type') ?? ''))
      throw refusal(response, await unlessSilent(response.text()));
    lost = 'incomplete';
    for await (const message of messagesOf(response.body, unlessSilent)) {
      init.signal?.throwIfAborted();
      if (message.type === 'error') throw toError(message.message, message);
      yield message.type === 'wait'
        ? { type: 'wait', untilMs: Date.now() + message.delayMs, reason: message.reason }
        : message;
      if (message.type === 'end') return;
    }
    throw failure(lost, 'the relay closed before the answer ended');
  } catch (cause) {
    init.signal?.throwIfAborted();
    if (stop.signal.reason instanceof PolicyError) throw stop.signal.reason;
    // The reader has left.
    if (stop.signal.aborted) return;
    throw cause instanceof PolicyError ? cause : failure(lost, 'the connection to the relay failed', cause);
  } finally {
    clearTimeout(deadline);
    stop.abort();
  }
}

async function* messagesOf(
  body: ReadableStream<Uint8Array>,
  guard: <Value>(pending: Promise<Value>) => Promise<Value>,
): AsyncGenerator<Message, void> {
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let unfinished = '';
  try {
    for (let chunk = await guard(reader.read()); !chunk.done; chunk = await guard(reader.read())) {
      const lines = decoder.decode(chunk.value, { stream: true }).split(/[\r\n]/);
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() as string;
      for (const line of lines) if (line.startsWith('data:')) yield JSON.parse(line.slice('data:'.length));
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** The reply of something in front of the relay, such as a sign-in check or a proxy. */
function refusal({ status, headers, ok }: Response, body: string): PolicyError {
  const kind = status >= 500 || status === 429 ? 'unavailable' : 'invalid_request';
  const why = ok ? 'the reply is not a stream of events' : `the relay answered with status ${status}`;
  return failure(kind, why, { status, headers, body });
}

function failure(kind: Class, why: string, cause?: unknown): PolicyError {
  return toError(`${kind}: ${why}`, { class: kind, cause });
}

function toError(
  message: string,
  details: Omit<PolicyErrorDetails, 'report'> & Partial<PolicyErrorDetails>,
): PolicyError {
  return new PolicyError(message, {
    report: { id: '', outcome: 'failed', degraded: false, complete: false, attempts: [], skipped: [] },
    ...details,
  });
}
