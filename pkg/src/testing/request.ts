import type { Fault } from './fault.ts';

export type FakeFormat =
  'openai-chat' | 'openai-responses' | 'anthropic' | 'gemini' | 'ollama' | 'embeddings' | 'other';

/** A request as the fake saw it. */
export interface FakeRequest {
  /** Counts from 1. */
  number: number;
  /** The clock's time when the request arrived. */
  at: number;
  method: string;
  url: string;
  headers: Headers;
  /** The body as it was sent. */
  text: string;
  /** The parsed body, or `undefined` if it is not a JSON object. */
  body: Record<string, unknown> | undefined;
  format: FakeFormat;
  model: string | undefined;
  stream: boolean;
  /** The key, from whichever header or query parameter carried it. */
  apiKey: string | undefined;
  /** One for every four characters of the body. */
  inputTokens: number;
  /** The fault that this request met, if any. */
  fault?: Fault;
  /** The text of the whole answer, if the fake set out to give one. */
  answer?: string;
}

export interface RawRequest {
  method: string;
  url: string;
  headers: Headers;
  text: string;
  signal: AbortSignal | undefined;
}

const FORMATS: [RegExp, FakeFormat][] = [
  [/\/chat\/completions\/?$/, 'openai-chat'],
  [/\/responses\/?$/, 'openai-responses'],
  [/\/messages\/?$/, 'anthropic'],
  [/:(streamG|g)enerateContent\/?$/, 'gemini'],
  [/\/api\/(chat|generate)\/?$/, 'ollama'],
  [/\/embeddings\/?$/, 'embeddings'],
];

/** Reads the arguments of `fetch`. The usual call, with a string body, is spared the cost of a Request. */
export async function readFetchArguments(input: RequestInfo | URL, init: RequestInit = {}): Promise<RawRequest> {
  if (!(input instanceof Request) && typeof init.body === 'string') {
    const method = init.method?.toUpperCase() ?? 'GET';
    const headers = new Headers(init.headers);
    return { method, url: String(input), headers, text: init.body, signal: init.signal ?? undefined };
  }
  const request = new Request(input, init);
  const { method, url, headers } = request;
  return { method, url, headers, text: await request.text(), signal: signalOf(input, init) };
}

/** The caller's own signal: a copied Request stops following it once that copy is collected. */
export function signalOf(input: RequestInfo | URL, init: RequestInit | undefined): AbortSignal | undefined {
  return init?.signal ?? (input instanceof Request ? input.signal : undefined);
}

export function urlOf(input: RequestInfo | URL): URL {
  return new URL(input instanceof Request ? input.url : input, globalThis.location?.href);
}

export function describeRequest({ method, url, headers, text }: RawRequest, number: number, at: number): FakeRequest {
  const address = new URL(url);
  const path = address.pathname;
  const format = (method === 'POST' && FORMATS.find(([pattern]) => pattern.test(path))?.[1]) || 'other';
  const body = parseObject(text);
  let model = typeof body?.model === 'string' ? body.model : undefined;
  let stream = format === 'ollama' ? body?.stream !== false : body?.stream === true;
  if (format === 'gemini') {
    model = /([^/]+):\w+\/?$/.exec(path)?.[1];
    stream = path.includes(':streamGenerateContent');
  }
  const apiKey = keyOf(headers, address);
  const inputTokens = Math.ceil(text.length / 4);
  return { number, at, method, url, headers, text, body, format, model, stream, apiKey, inputTokens };
}

function keyOf(headers: Headers, url: URL): string | undefined {
  return (
    headers.get('authorization')?.replace(/^bearer\s+/i, '') ??
    headers.get('x-api-key') ??
    headers.get('x-goog-api-key') ??
    headers.get('api-key') ??
    url.searchParams.get('key') ??
    undefined
  );
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return value?.constructor === Object ? value : undefined;
  } catch {
    return undefined;
  }
}
