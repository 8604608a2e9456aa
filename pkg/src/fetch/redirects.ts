// The platform would follow a redirect with `x-api-key` and its like still attached, so we follow them ourselves.

import { UsageError } from '../errors.ts';
import { discard } from '../host/attempt.ts';
import { portable } from './credentials.ts';

const MAX_REDIRECTS = 10;

/** The target's fault, and classified like a failed connection, as the platform's own error would be. */
class DeadEnd extends UsageError {
  override readonly name = 'NetworkError';
}

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export function isRedirect(response: Response): boolean {
  return response.status >= 300
    ? [301, 302, 303, 307, 308].includes(response.status)
    : response.type === 'opaqueredirect';
}

export async function followRedirects(
  fetch: Fetch,
  from: string,
  init: RequestInit,
  first: Response,
  mode: RequestRedirect = 'follow',
): Promise<Response> {
  let [url, request, response] = [new URL(from), init, first];
  for (let count = 0; isRedirect(response); count++) {
    const location = response.headers.get('location');
    if (response.type === 'opaqueredirect') {
      throw new DeadEnd(
        'the server redirected, and a browser hides where to, so the key cannot safely follow: use the final URL',
      );
    }
    if (mode === 'manual' || location === null) break;
    if (response.body) discard(response.body);
    const next = new URL(location, url);
    if (mode === 'error') throw new UsageError("the server redirected, and the request has `redirect: 'error'`");
    if (count === MAX_REDIRECTS || !/^https?:$/.test(next.protocol))
      throw new DeadEnd('the server sent a redirect that cannot be followed');
    const headers = new Headers(next.origin === url.origin ? request.headers : portable(new Headers(request.headers)));
    const becomesGet =
      response.status === 303
        ? request.method !== 'HEAD'
        : response.status < 303 && /^post$/i.test(request.method ?? '');
    if (becomesGet) for (const name of ['content-type', 'content-length']) headers.delete(name);
    request = becomesGet ? { ...request, headers, method: 'GET', body: null } : { ...request, headers };
    url = next;
    response = await fetch(url.href, request);
  }
  return response;
}
