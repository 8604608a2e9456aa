import { type Clock, systemClock } from '../clock.ts';
import { Exchange } from './exchange.ts';
import { type Fault, type FaultLike, type FaultRule, pickFault, requireOneOf, toFault } from './fault.ts';
import { Bucket, type Capacity, type RateLimit, RateLimiter } from './limits.ts';
import { type FakeServer, type ListenOptions, listen } from './listen.ts';
import { type Bill, type ModelSettings, reply } from './reply.ts';
import { describeRequest, type FakeRequest, type RawRequest, readFetchArguments, urlOf } from './request.ts';

/** What `set` can change while the fake runs. */
export interface FakeSettings extends ModelSettings {
  fault?: FaultRule;
  /** Refuses requests that carry any other key, or none. */
  apiKey?: string;
  rateLimit?: RateLimit;
  capacity?: Capacity;
}

export interface FakeOptions extends FakeSettings {
  /** Appears in the default answer and the default origin. By default `fake`. */
  name?: string;
  /** By default `https://NAME.test`. */
  origin?: string;
  clock?: Clock;
  /** How many of the latest requests to keep. By default 100. */
  keepRequests?: number;
}

export interface FakeStats extends Bill {
  calls: number;
  /** Calls that met a fault, a wrong key or a limit. */
  faulty: number;
  /** Exchanges that have not ended. It returns to 0 unless the client leaks. */
  open: number;
}

export interface FakeProvider {
  readonly name: string;
  readonly origin: string;
  /** The origin and `/v1`, as OpenAI's SDK wants it. */
  readonly baseURL: string;
  /** Answers in process, whatever the URL's origin. */
  readonly fetch: typeof fetch;
  /** The latest requests, oldest first. */
  readonly requests: readonly FakeRequest[];
  readonly stats: Readonly<FakeStats>;
  /** Changes settings for later calls. `undefined` restores a default. */
  set(settings: FakeSettings): void;
  /** Gives each of the next calls one of these in place of the standing fault. `null` lets a call through. */
  queue(...faults: FaultLike[]): void;
  /** Serves the same fake on a loopback socket. Node only. */
  listen(options?: ListenOptions): Promise<FakeServer>;
}

const SETTINGS = [
  ...['answer', 'answerTokens', 'firstTokenMs', 'tokenMs', 'tokensPerChunk', 'pingMs', 'crlf'],
  ...['fault', 'apiKey', 'rateLimit', 'capacity'],
];

/** A provider that speaks OpenAI, Anthropic, Gemini and Ollama at wire level, and fails on demand. */
export function fakeProvider(options: FakeOptions = {}): FakeProvider {
  const { name = 'fake', origin: address, clock = systemClock, keepRequests = 100, ...initial } = options;
  const { origin } = new URL(address ?? `https://${name.replace(/[^a-z\d]+/gi, '-')}.test`);
  const settings: FakeSettings = {};
  const stats: FakeStats = { calls: 0, faulty: 0, open: 0, inputTokens: 0, outputTokens: 0 };
  const requests: FakeRequest[] = [];
  const queued: (Fault | undefined)[] = [];
  let limiter: RateLimiter | undefined;
  let room: Bucket | undefined;

  function set(changes: FakeSettings): void {
    for (const key of Object.keys(changes)) requireOneOf('setting', key, SETTINGS);
    const { fault, rateLimit, capacity } = changes;
    if (typeof fault !== 'function') toFault(fault);
    if ('rateLimit' in changes) limiter = rateLimit && new RateLimiter(rateLimit);
    if ('capacity' in changes) {
      room = capacity && new Bucket(capacity.burst ?? Math.max(1, capacity.perSecond), capacity.perSecond / 1000);
    }
    Object.assign(settings, changes);
  }

  function faultFor(request: FakeRequest): Fault | undefined {
    if (settings.apiKey !== undefined && request.apiKey !== settings.apiKey) return { type: 'auth' };
    if (request.format !== 'other' && !request.body) return { type: 'invalid_request' };
    const retryAfterMs = limiter?.admit(request.inputTokens, request.at);
    if (retryAfterMs) return { type: 'rate_limited', retryAfterMs };
    const fault = queued.length > 0 ? queued.shift() : pickFault(settings.fault, request);
    if (fault) return fault;
    if (room?.waitFor(1, request.at)) return { type: 'overloaded' };
    room?.take(1);
    return undefined;
  }

  async function serve(raw: RawRequest): Promise<Response> {
    raw.signal?.throwIfAborted();
    const request = describeRequest(raw, ++stats.calls, clock.now());
    if (requests.push(request) > keepRequests) requests.shift();
    const fault = faultFor(request);
    request.fault = fault;
    if (fault) stats.faulty++;
    const headers = { 'x-request-id': `req_${request.number}`, ...limiter?.headers(request.format, request.at) };
    stats.open++;
    const exchange = new Exchange(clock, raw.signal, () => stats.open--);
    return exchange.run(
      async () =>
        (fault && (await exchange.suffer(fault, request.format, headers))) ??
        reply({ name, request, exchange, headers, bill: stats }, settings),
    );
  }

  set(initial);
  return {
    name,
    origin,
    baseURL: `${origin}/v1`,
    requests,
    stats,
    set,
    fetch: async (input, init) => serve(await readFetchArguments(input, init)),
    queue: (...faults) => void queued.push(...faults.map(toFault)),
    listen: (listenOptions) => listen(serve, listenOptions),
  };
}

/** One `fetch` for several fakes, chosen by origin. A request for any other origin rejects, and reaches no network. */
export function routeFakes(...fakes: FakeProvider[]): typeof fetch {
  const byOrigin = new Map<string, FakeProvider>();
  for (const fake of fakes) {
    if (byOrigin.has(fake.origin)) throw new TypeError(`two fakes share the origin ${fake.origin}; name them apart`);
    byOrigin.set(fake.origin, fake);
  }
  return async (input, init) => {
    const { origin } = urlOf(input);
    const fake = byOrigin.get(origin);
    if (!fake) throw new Error(`no fake provider at ${origin}; there are ${[...byOrigin.keys()].join(', ')}`);
    return fake.fetch(input, init);
  };
}
