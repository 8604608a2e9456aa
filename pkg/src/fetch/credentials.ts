// Credentials never cross origins. Any header may be one, so headers cross only if they are listed here.

import type { Format } from '../generated/types.ts';
import type { Destination } from '../options/targets.ts';

const PORTABLE = [
  'content-type',
  'accept',
  'accept-language',
  'range',
  'user-agent',
  'anthropic-version',
  'anthropic-beta',
  'anthropic-dangerous-direct-browser-access',
  'openai-beta',
];
const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];
/** They name the account of the caller's key, and would make another key fail. */
const ACCOUNT_HEADERS = ['openai-organization', 'openai-project'];

export type HeaderMap = ReadonlyMap<string, string>;

export function portable(headers: Iterable<[string, string]>): [string, string][] {
  return [...headers].filter(([name]) => PORTABLE.includes(name));
}

/** Returns `headers` itself if they need no change. `format` is asked for only if the key's header depends on it. */
export function headersFor(
  headers: HeaderMap,
  sameOrigin: boolean,
  { apiKey, bearer, headers: own }: Destination,
  format: () => Format | undefined,
): HeaderMap {
  const written = (name: string): string => (name === 'authorization' ? bearer : apiKey) as string;
  const used = sameOrigin && apiKey ? KEY_HEADERS.filter((name) => headers.has(name)) : [];
  const hasKey = !apiKey || (used.length > 0 && used.every((name) => headers.get(name) === written(name)));
  if (sameOrigin && hasKey && !own?.length) return headers;

  const result = new Map(sameOrigin ? headers : portable(headers));
  if (!hasKey) {
    for (const name of [...KEY_HEADERS, ...ACCOUNT_HEADERS]) result.delete(name);
    // On its own origin, the caller's way of sending a key is known to work.
    const name = used[0] ?? keyHeader(format());
    result.set(name, written(name));
  }
  for (const [name, value] of own ?? []) result.set(name, value);
  return result;
}

function keyHeader(format: Format | undefined): string {
  return format === 'anthropic' ? 'x-api-key' : format === 'gemini' ? 'x-goog-api-key' : 'authorization';
}

/** Any text as a header's value. */
export function headerText(text: string): string {
  return /^[!-~]([ -~]*[!-~])?$/.test(text)
    ? text
    : encodeURIComponent(new TextDecoder().decode(new TextEncoder().encode(text)));
}
