import { type Clock, systemClock } from '../clock.ts';
import { dialects } from './dialects/index.ts';
import { Exchange, type Step } from './exchange.ts';
import { type Break, type FaultRule, isBreak, pickFault, toFault } from './fault.ts';
import { describeRequest, type FakeRequest, readFetchArguments, urlOf } from './request.ts';
import { breakSteps, brokenWholeSteps } from './script.ts';

export interface DrillOptions {
  /** A host such as `api.openai.com`, or any URL on it. Without a port, every port matches. */
  host: string;
  /** By default `'reset'`, which blocks the host. A function may return nothing, to let a request through. */
  fault?: FaultRule;
  /** What carries the real requests. By default the global `fetch`. */
  fetch?: typeof fetch;
  clock?: Clock;
}

/** A `fetch` that blocks or degrades one real host, and leaves the rest alone. */
export function drill(options: DrillOptions): typeof fetch {
  const {
    host,
    fault: rule = 'reset',
    clock = systemClock,
    fetch: send = (input, init) => fetch(input, init),
  } = options;
  if (typeof host !== 'string' || !host.trim()) throw new TypeError(`host (${host}) must name the host to drill`);
  const target = new URL(host.includes('://') ? host : `https://${host.trim()}`);
  if (typeof rule !== 'function') toFault(rule);
  let calls = 0;

  return async (input, init) => {
    const { hostname, port } = urlOf(input);
    if (hostname !== target.hostname || (target.port && port !== target.port)) return send(input, init);

    const original = new Request(input, init);
    const raw = await readFetchArguments(original.clone());
    const signal = init?.signal ?? (input instanceof Request ? input : original).signal;
    signal.throwIfAborted();
    const request = describeRequest(raw, ++calls, clock.now());
    const fault = pickFault(rule, request);
    if (!fault) return send(original, { signal });
    requireDrillable(fault);

    let upstream: ReadableStreamDefaultReader<Uint8Array> | undefined;
    const exchange = new Exchange(clock, signal, () => void upstream?.cancel().catch(() => {}));
    return exchange.run(async () => {
      const response = (await exchange.suffer(fault, request.format)) ?? (await send(original, { signal }));
      if (!isBreak(fault) || !response.ok || !response.body) return response;
      const headers = new Headers(response.headers);
      headers.delete('content-length');
      headers.delete('content-encoding');
      if (request.stream) upstream = response.body.getReader();
      const steps = upstream
        ? brokenStreamSteps(upstream, fault, request, clock)
        : brokenWholeSteps(await response.text(), fault, dialects[request.format], clock);
      return new Response(exchange.stream(steps), { status: response.status, headers });
    });
  };
}

function requireDrillable(fault: NonNullable<FakeRequest['fault']>): void {
  if (fault.type === 'slow' && fault.factor) throw new TypeError('a drill slows a host by delayMs, not by factor');
  if (isBreak(fault) && fault.at && fault.at !== 'before_content' && fault.at !== 'after_content') {
    throw new TypeError(`a drill breaks a stream before_content or after_content, not ${fault.at}`);
  }
}

/** A non-empty string under any of the names that the five formats give to output. */
const CONTENT =
  /"(content|text|delta|response|thinking|reasoning|reasoning_content|arguments|partial_json)"\s*:\s*"[^"]/;

/** Passes the real stream on, event by event, up to its first content. */
async function* brokenStreamSteps(
  upstream: ReadableStreamDefaultReader<Uint8Array>,
  fault: Break,
  { format }: FakeRequest,
  clock: Clock,
): AsyncGenerator<Step> {
  for await (const event of eventsOf(upstream, format === 'ollama' ? /(?<=\n)/ : /(?<=\n\r?\n)/)) {
    const isContent = CONTENT.test(event);
    if (!isContent || fault.at !== 'before_content') yield event;
    if (isContent) break;
  }
  await upstream.cancel();
  const dialect = dialects[format];
  yield* breakSteps(fault, dialect.errorEvent(fault.error ?? 'overloaded'), dialect.ping, clock);
}

async function* eventsOf(upstream: ReadableStreamDefaultReader<Uint8Array>, boundary: RegExp): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  for (let read = await upstream.read(); !read.done; read = await upstream.read()) {
    // The added character makes the last piece the unfinished event, even when that is empty.
    const events = `${rest}${decoder.decode(read.value, { stream: true })}.`.split(boundary);
    rest = (events.pop() ?? '').slice(0, -1);
    yield* events;
  }
}
