import { joinBytes } from '../host/bytes.ts';
import { isCredential } from '../options/targets.ts';

/** The largest body that is read into memory so that it can be sent again. A Blob or FormData is not read. */
const MAX_BUFFERED_BYTES = 64 << 20;
/** The settings of a Request that an attempt keeps. */
const KEPT = [
  'method',
  'headers',
  'body',
  'signal',
  'credentials',
  'mode',
  'cache',
  'referrerPolicy',
  'integrity',
  'keepalive',
  'redirect',
  'cf',
] as const;

interface Address {
  href: string;
  origin: string;
  /** Without the user and password that a URL may hold. */
  bare: string;
}

/** Nearly every call goes where the last one did. */
let lastAddress: Address | undefined;

function addressOf(text: string): Address {
  if (lastAddress?.href !== text) {
    const { href, origin, pathname, search } = new URL(text, globalThis.document?.baseURI ?? globalThis.location?.href);
    lastAddress = { href, origin, bare: origin + pathname + search };
  }
  return lastAddress;
}

/** A request in a form that can be sent any number of times. */
export interface Outgoing {
  url: Address;
  method: string;
  /** A copy of the caller's headers, named in lower case. Making a `Headers` would be a third of a call's cost. */
  headers: Map<string, string>;
  body: BodyInit | null | undefined;
  /** The body as the core reads it. */
  content: string | Uint8Array | undefined;
  /** All else that the caller passed. */
  init: RequestInit;
}

/** Takes the arguments of `fetch`. Unless the body is a string or absent, `readBody` must follow. */
export function readArguments(input: RequestInfo | URL, given: RequestInit = {}): Outgoing {
  const request = typeof input === 'object' && 'url' in input ? input : undefined;
  const own = given instanceof Request ? settingsOf(given) : given;
  if (request?.bodyUsed && own.body == null) throw new TypeError("the Request's body has already been read");
  const init = request ? settingsOf(request) : { ...own };
  if (request)
    for (const [name, value] of Object.entries(own)) if (value !== undefined) Object.assign(init, { [name]: value });
  const body = init.body ?? request?.body;
  return {
    url: addressOf(request?.url ?? String(input)),
    method: init.method ?? 'GET',
    headers: headerMap(init.headers),
    body,
    content: typeof body === 'string' ? body : undefined,
    init,
  };
}

function headerMap(given: HeadersInit | undefined): Map<string, string> {
  const headers = new Map<string, string>();
  const add = (value: string, name: string): void => {
    const earlier = headers.get(name);
    headers.set(name, earlier === undefined ? value : `${earlier}, ${value}`);
  };
  if (given instanceof Headers) given.forEach(add);
  else if (given && Symbol.iterator in given) new Headers(given).forEach(add);
  else for (const name in given) add(String(given[name]).trim(), name.toLowerCase());
  return headers;
}

function settingsOf(request: Request): RequestInit {
  const settings = KEPT.map((name) => [name, (request as Request & { cf?: unknown })[name]]);
  return Object.fromEntries(settings.filter(([, value]) => value && value !== 'navigate'));
}

export async function readBody(outgoing: Outgoing, signal: AbortSignal): Promise<void> {
  const { body, headers } = outgoing;
  if (body instanceof FormData) {
    // Its boundary differs each time, so for a key it is told apart by its fields.
    const fields = Array.from(body, ([name, value]) => [
      name,
      typeof value === 'string' ? value : [value.name, value.size],
    ]);
    outgoing.content = JSON.stringify(fields);
    return;
  }
  if (body instanceof Blob && body.size > MAX_BUFFERED_BYTES) return;
  const wrapped = new Response(body);
  const type = wrapped.headers.get('content-type');
  if (type && !headers.has('content-type')) headers.set('content-type', type);
  const chunks: Uint8Array[] = [];
  let size = 0;
  const write = (chunk: Uint8Array): void => {
    size += chunk.length;
    if (size > MAX_BUFFERED_BYTES)
      throw new RangeError('a request body over 64 MiB cannot be held for retries: send it as a Blob');
    chunks.push(chunk);
  };
  await wrapped.body?.pipeTo(new WritableStream({ write }), { signal });
  outgoing.body = outgoing.content = joinBytes(chunks);
}

/** The method, the URL, the user agent and the credentials, a line each. */
export function describeRequest({ url, method, headers }: Outgoing): string {
  let credentials = '';
  headers.forEach((value, name) => {
    if (isCredential(name)) credentials += `${name}:${value}\n`;
  });
  return `${method}\n${url.bare}\n${headers.get('user-agent') ?? ''}\n${credentials}`;
}

/** Throws if the arguments were wrong, as with a GET that has a body. Checking each call ahead would be too slow. */
export function refuseAsPlatformWould({ url, method, headers, body, init }: Outgoing): void {
  new Request(url.href, { ...init, method, headers: [...headers], body });
}
