import { ConnectionLost } from './exchange.ts';
import type { RawRequest } from './request.ts';

export interface ListenOptions {
  /** By default any free port. */
  port?: number;
  /** The request headers that pass a CORS preflight. By default all. */
  allowHeaders?: string[];
  /** The response headers that a page may read. By default only `x-request-id`: providers hide their wait headers. */
  exposeHeaders?: string[];
}

export interface FakeServer {
  /** For example `http://127.0.0.1:49152`. */
  origin: string;
  /** The origin and `/v1`. */
  baseURL: string;
  /** Drops open connections and stops listening. */
  close(): Promise<void>;
}

// The parts of node:http that are used here, so that the package's types do not need Node's.
interface Incoming extends AsyncIterable<string> {
  method: string;
  url: string;
  headers: Record<string, string>;
  socket: { destroy(): void; resetAndDestroy(): void };
  setEncoding(encoding: string): void;
}
interface Outgoing {
  setHeader(name: string, value: string): void;
  writeHead(status: number, headers?: Record<string, string>): Outgoing;
  write(chunk: Uint8Array | string, written: () => void): void;
  end(text?: string): void;
  on(event: 'close', listener: () => void): void;
}
interface Server {
  listen(port: number, host: string, ready: () => void): void;
  once(event: 'error', listener: (error: Error) => void): void;
  address(): { port: number };
  close(closed: () => void): void;
  closeAllConnections(): void;
}
interface Http {
  createServer(options: object, handle: (incoming: Incoming, outgoing: Outgoing) => void): Server;
}
type Serve = (request: RawRequest) => Promise<Response>;

export async function listen(serve: Serve, options: ListenOptions = {}): Promise<FakeServer> {
  // Not an import, so that bundlers for browsers and Workers have nothing to resolve.
  const { process } = globalThis as { process?: { getBuiltinModule?(id: 'node:http'): Http } };
  const http = process?.getBuiltinModule?.('node:http');
  if (!http) throw new Error("listen() needs Node; use the fake's fetch here");

  // An idle connection closed by the server would be a fault that nobody asked for.
  const server = http.createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    outgoing.setHeader('access-control-allow-origin', '*');
    outgoing.setHeader('access-control-expose-headers', (options.exposeHeaders ?? ['x-request-id']).join(', '));
    if (incoming.method === 'OPTIONS') answerPreflight(incoming, outgoing, options);
    else relay(serve, incoming, outgoing).catch(() => incoming.socket.destroy());
  });
  await new Promise<void>((resolve, reject) => {
    server.once('error', reject);
    server.listen(options.port ?? 0, '127.0.0.1', resolve);
  });
  const origin = `http://127.0.0.1:${server.address().port}`;
  const close = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { origin, baseURL: `${origin}/v1`, close };
}

function answerPreflight({ headers }: Incoming, outgoing: Outgoing, { allowHeaders }: ListenOptions): void {
  outgoing.setHeader('access-control-allow-methods', 'GET, POST, PUT, PATCH, DELETE');
  const allowed = allowHeaders?.join(', ') ?? headers['access-control-request-headers'] ?? '';
  outgoing.writeHead(204, { 'access-control-allow-headers': allowed }).end();
}

async function relay(serve: Serve, incoming: Incoming, outgoing: Outgoing): Promise<void> {
  const client = new AbortController();
  outgoing.on('close', () => client.abort());
  let text = '';
  incoming.setEncoding('utf8');
  for await (const part of incoming) text += part;

  let response: Response;
  try {
    const url = `http://${incoming.headers.host}${incoming.url}`;
    const headers = new Headers(incoming.headers);
    response = await serve({ method: incoming.method, url, headers, text, signal: client.signal });
  } catch (error) {
    if (error instanceof ConnectionLost) return incoming.socket.resetAndDestroy();
    // A bug in one of the test's own functions should be seen, not pass for a network fault.
    return outgoing.writeHead(400, { 'content-type': 'text/plain' }).end(`the fake provider threw: ${error}`);
  }

  // Each write is awaited, so that a cut drops the connection only after the bytes before it have left.
  const write = (chunk: Uint8Array | string) => new Promise<void>((written) => outgoing.write(chunk, written));
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  if (response.body && incoming.method !== 'HEAD') {
    await write('');
    for await (const chunk of response.body) await write(chunk);
  }
  outgoing.end();
}
