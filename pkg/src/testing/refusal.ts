import { dialects } from './dialects/index.ts';
import type { Refusal, RefusalKind } from './fault.ts';
import type { FakeFormat } from './request.ts';

const KIND_OF_STATUS: Record<number, RefusalKind> = {
  401: 'auth',
  402: 'quota',
  403: 'auth',
  404: 'model_not_found',
  429: 'rate_limited',
  503: 'overloaded',
  529: 'overloaded',
};

const BODILESS = [204, 205, 304];

/** The HTTP error that a provider of this format would send. */
export function refuse(fault: Refusal, format: FakeFormat, extraHeaders?: Record<string, string>): Response {
  const usual = dialects[format].error(kindOf(fault), fault.retryAfterMs);
  const { status = usual.status, body = usual.body, retryAfterMs } = fault;
  const headers = new Headers(extraHeaders);
  headers.set('content-type', typeof body === 'string' ? 'text/plain' : 'application/json');
  if (retryAfterMs !== undefined) headers.set('retry-after', String(Math.ceil(retryAfterMs / 1000)));
  for (const [name, value] of Object.entries(fault.headers ?? {})) headers.set(name, value);
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  return new Response(BODILESS.includes(status) ? null : text, { status, headers });
}

function kindOf({ type, status = 500 }: Refusal): RefusalKind {
  if (type !== 'status') return type;
  return KIND_OF_STATUS[status] ?? (status >= 500 ? 'server_error' : 'invalid_request');
}
