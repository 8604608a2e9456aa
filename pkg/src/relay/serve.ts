import type { Clock } from '../clock.ts';
import { PolicyError } from '../errors.ts';
import { check, FUNCTION } from '../options/check.ts';
import { contextOf, type Policy } from '../policy.ts';
import type { StreamEvent } from '../stream.ts';
import { DEADLINE_PARAMETER, DURATION, HEARTBEAT_MS, type Message } from './protocol.ts';

export interface RelayOptions {
  /** Taken off the client's deadline, so that a last resort or an error still reaches it. The default is 500. */
  marginMs?: number;
  /** Further headers of the Response, such as those of CORS. */
  headers?: HeadersInit;
  /** Is given what the events threw, with the cause that the page is not told. By default bugs go to the console. */
  onError?: (error: unknown) => void;
}

const encoder = /* @__PURE__ */ new TextEncoder();

/**
 * Answers `request` with a stream's events, for `fetchEvents` to read. `open` is given a policy that ends its calls
 * when the client leaves, or its deadline nears. A client can shorten the policy's own deadline, and never lengthen it.
 */
export function relay(
  request: Request,
  policy: Policy,
  open: (policy: Policy) => AsyncIterable<StreamEvent>,
  { marginMs = 500, headers: given, onError = logBug, ...unknown }: RelayOptions = {},
): Response {
  const { runtime, host } = contextOf(policy);
  for (const name of Object.keys(unknown)) throw new TypeError(`relay has no option "${name}"`);
  check('the third argument', open, FUNCTION);
  check('marginMs', marginMs, DURATION);
  check('onError', onError, FUNCTION);
  const headers = new Headers(given);

  const asked = new URL(request.url).searchParams.get(DEADLINE_PARAMETER);
  const deadlineMs = Number(asked);
  if (asked !== null && !(DURATION[0](deadlineMs) && deadlineMs > 0))
    return new Response(`${DEADLINE_PARAMETER} must be a positive number of milliseconds`, { status: 400, headers });
  const timed =
    asked === null ? policy : policy.scope({ deadlineMs: Math.ceil(Math.max(deadlineMs - marginMs, deadlineMs / 2)) });

  const left = new AbortController();
  const signal = AbortSignal.any([left.signal, request.signal, ...(host.signal ? [host.signal] : [])]);
  const messages = toMessages(
    () => open(timed.with({ signal })),
    runtime.clock,
    (error) => {
      if (!left.signal.aborted && !request.signal.aborted) onError(error);
    },
  );
  headers.set('content-type', 'text/event-stream; charset=utf-8');
  // A proxy that compresses a body also holds it back.
  headers.set('cache-control', 'no-store, no-transform');
  return new Response(toBody(messages, runtime.clock, left), { headers });
}

function logBug(error: unknown): void {
  if (!(error instanceof PolicyError) || error.class === 'unknown') console.error(error);
}

async function* toMessages(
  open: () => AsyncIterable<StreamEvent>,
  clock: Clock,
  onError: (error: unknown) => void,
): AsyncGenerator<Message, void> {
  try {
    for await (const event of open()) {
      yield event.type === 'wait'
        ? { type: 'wait', delayMs: event.untilMs - clock.now(), reason: event.reason }
        : event;
    }
  } catch (error) {
    onError(error);
    // Only our own messages are sure to hold no secret.
    yield error instanceof PolicyError
      ? {
          type: 'error',
          message: error.message,
          class: error.class,
          retryAfterMs: error.retryAfterMs,
          report: error.report,
        }
      : { type: 'error', message: 'unknown: the server failed', class: 'unknown' };
  }
}

function toBody(messages: AsyncGenerator<Message, void>, clock: Clock, left: AbortController): ReadableStream {
  let heartbeat: unknown;
  const beat = (controller: ReadableStreamDefaultController): void => {
    heartbeat = clock.setTimeout(() => {
      controller.enqueue(encoder.encode(':\n\n'));
      beat(controller);
    }, HEARTBEAT_MS);
  };
  const source: UnderlyingDefaultSource<Uint8Array> = {
    // Some servers send no headers until the body has begun.
    start: (controller) => controller.enqueue(encoder.encode(':\n\n')),
    async pull(controller) {
      beat(controller);
      const { done, value } = await messages.next().finally(() => clock.clearTimeout(heartbeat));
      if (left.signal.aborted) return;
      if (done) controller.close();
      else controller.enqueue(encoder.encode(`data: ${JSON.stringify(value)}\n\n`));
    },
    async cancel() {
      clock.clearTimeout(heartbeat);
      left.abort();
      await messages.return();
    },
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
