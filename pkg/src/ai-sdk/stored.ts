// A result or a part as JSON for the store, and back. Dates, URLs and bytes stand only in known places.

import { toBase64 } from '../host/bytes.ts';
import type { Json } from '../options/types.ts';

/** Leaves out the request and the raw reply, which hold the prompt and the provider's cookies. */
export function toStored({ request: _request, ...item }: Json): Json {
  if (item.response) item.response = { ...item.response, headers: undefined, body: undefined };
  if (item.content) item.content = item.content.map(toStored);
  if (item.data?.data instanceof Uint8Array) item.data = { ...item.data, data: toBase64(item.data.data) };
  return item;
}

export function fromStored(item: Json): Json {
  if (item.timestamp) item.timestamp = new Date(item.timestamp);
  if (item.data?.type === 'url') item.data.url = new URL(item.data.url);
  if (item.response) fromStored(item.response);
  item.content?.forEach(fromStored);
  return item;
}
