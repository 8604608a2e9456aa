import type { Failure } from '../core/actions.ts';
import type { Report } from '../generated/types.ts';
import { fromBase64, toBase64 } from '../host/bytes.ts';
import { headerText } from './credentials.ts';
import type { PendingReport } from './report.ts';

type Disclosure = Pick<Report, 'outcome' | 'servedBy' | 'degraded'>;
type Head = Pick<Response, 'status' | 'statusText' | 'headers'> & { url?: string };

export function respond(
  body: BodyInit | null,
  head: Head,
  { outcome, servedBy, degraded }: Disclosure,
  report: PendingReport,
): Response {
  // Servers send statuses and reason phrases that a Response cannot be made with.
  const status = head.status > 599 ? 502 : head.status;
  const statusText = /^[ -~]*$/.test(head.statusText) ? head.statusText : '';
  const { url } = head;
  const response = new Response(status === 204 || status === 205 || status === 304 ? null : body, {
    status,
    statusText,
    headers: head.headers,
  });
  const { headers } = response;
  // The body has been decoded, and may end before the length that upstream gave.
  if (headers.has('content-encoding')) for (const name of ['content-encoding', 'content-length']) headers.delete(name);
  if (servedBy !== undefined) headers.set('breakwater-served-by', headerText(servedBy));
  headers.set('breakwater-outcome', outcome);
  headers.set('breakwater-degraded', String(degraded));
  if (outcome === 'failed' || status >= 400) headers.set('x-should-retry', 'false');
  report.attachTo(response);
  if (url) Object.defineProperty(response, 'url', { value: url });
  return response;
}

/** An error reply of our own, in a shape that the SDKs of OpenAI, Anthropic and Google can all read. */
export function errorReply(failure: Failure, message: string): [string, Head] {
  const headers = new Headers({ 'content-type': 'application/json' });
  if (failure.retryAfterMs) headers.set('retry-after', String(Math.ceil(failure.retryAfterMs / 1000)));
  const error = { type: failure.class, code: failure.class, message };
  const body =
    failure.providerError?.includes('"error"') && failure.class !== 'deadline'
      ? failure.providerError
      : JSON.stringify({ type: 'error', error });
  return [body, { status: failure.status, statusText: '', headers }];
}

/** Of the headers only the type is stored: the rest describe one exchange, and may hold cookies. */
export function writeReply({ status, headers }: Head, body: Uint8Array): string {
  return JSON.stringify({ status, type: headers.get('content-type'), body: toBase64(body) });
}

export function readReply(text: string): [Uint8Array<ArrayBuffer>, Head] {
  const { status, type, body } = JSON.parse(text);
  if (!Number.isInteger(status) || typeof body !== 'string')
    throw new TypeError('the stored reply has no status or body');
  return [fromBase64(body), { status, statusText: '', headers: new Headers(type ? { 'content-type': type } : {}) }];
}
