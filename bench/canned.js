// The fake provider's replies, recorded once and replayed, so that its own work does not drown what is measured.
import { createPolicy } from 'llm-breakwater';
import { fakeProvider } from 'llm-breakwater/testing';

const BASE = 'https://primary.test/v1';
export const URL_OF_CHAT = `${BASE}/chat/completions`;
export const TARGETS = [
  { name: 'primary', baseURL: BASE, apiKey: 'primary-key', model: 'm' },
  { name: 'backup', baseURL: 'https://backup.test/v1', apiKey: 'backup-key', model: 'n' },
];

export const policyOver = (fetch, options) => createPolicy({ targets: TARGETS, fetch, ...options });

export function requestFor(messages, stream) {
  const headers = new Headers({ 'content-type': 'application/json', authorization: 'Bearer primary-key' });
  return { method: 'POST', headers, body: JSON.stringify({ model: 'm', messages, stream }) };
}

export const QUESTION = [{ role: 'user', content: 'Which clauses of this contract limit liability?' }];

/** One chunk for each event of a stream, or one for a whole answer. */
export async function record(answerTokens, stream) {
  const response = await fakeProvider({ answerTokens }).fetch(URL_OF_CHAT, requestFor(QUESTION, stream));
  const texts = (await response.text()).split(/(?<=\n\n)/);
  const chunks = texts.map((text) => new TextEncoder().encode(text));
  const headers = [...response.headers];
  return { texts, chunks, respond: () => new Response(streamOf(chunks), { headers }) };
}

export function streamOf(items) {
  let next = 0;
  return new ReadableStream({
    pull: (controller) => (next < items.length ? controller.enqueue(items[next++]) : controller.close()),
  });
}

export async function drain(stream) {
  const reader = stream.getReader();
  while (!(await reader.read()).done);
}

export async function exhaust(iterable) {
  for await (const _ of iterable);
}
