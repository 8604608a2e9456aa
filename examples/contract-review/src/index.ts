import { consumer, inbox } from './consumer.ts';
import { env } from './env.ts';
import type { Review } from './matter.ts';

export { BreakwaterInbox, BreakwaterStore } from 'llm-breakwater/workers';
export { Matter } from './matter.ts';

const MAX_FILE_BYTES = 500_000;
const FIX_FILE = 'The model could not accept this file. Check that it is a readable contract, and upload it again.';

type Route = [
  method: string,
  path: RegExp,
  token: string | undefined,
  answer: (request: Request, ...parts: [string, string]) => Promise<Response>,
];

const routes: Route[] = [
  ['POST', /^\/matters\/([\w-]{1,64})\/documents\/?$/, env.UPLOAD_TOKEN, upload],
  ['GET', /^\/matters\/([\w-]{1,64})\/documents\/([0-9a-f]{64})\/?$/, env.UPLOAD_TOKEN, status],
  ['GET', /^\/inbox\/?$/, env.INBOX_TOKEN, list],
  ['POST', /^\/inbox\/([\w:-]+)\/replay\/?$/, env.INBOX_TOKEN, replay],
  ['DELETE', /^\/inbox\/([\w:-]+)\/?$/, env.INBOX_TOKEN, dismiss],
];

export default {
  async fetch(request) {
    const path = new URL(request.url).pathname.replace(/%3a/gi, ':');
    for (const [method, pattern, token, answer] of routes) {
      const [matched, first = '', second = ''] = path.match(pattern) ?? [];
      if (!matched || request.method !== method) continue;
      if (await bears(request, token)) return answer(request, first, second);
      return refuse(401, 'This needs a valid bearer token.', { 'www-authenticate': 'Bearer' });
    }
    return refuse(404, 'There is no such route.');
  },
  queue: consumer,
} satisfies ExportedHandler;

async function upload(request: Request, matter: string): Promise<Response> {
  const length = request.headers.get('content-length');
  if (length === null) return refuse(411, 'Send the file with a Content-Length.');
  if (Number(length) > MAX_FILE_BYTES) return refuse(413, `The file is over ${MAX_FILE_BYTES} bytes. Split it.`);
  const bytes = await request.arrayBuffer();
  const text = new TextDecoder().decode(bytes);
  if (text.trim() === '' || /[\0\ufffd]/.test(text)) return refuse(400, 'Fix the file: it must be text, in UTF-8.');
  const hash = [...new Uint8Array(await sha256(bytes))].map((byte) => byte.toString(16).padStart(2, '0')).join('');
  return show(await env.MATTERS.getByName(matter).upload(matter, hash, text));
}

async function status(_: Request, matter: string, hash: string): Promise<Response> {
  const review = await env.MATTERS.getByName(matter).review(hash);
  return review ? show(review) : refuse(404, 'There is no such document.');
}

function show({ v: _, ...review }: Review): Response {
  const headers = { location: `/matters/${review.matter}/documents/${review.hash}` };
  if (review.status === 'fix_file') return Response.json({ ...review, error: FIX_FILE }, { status: 400, headers });
  return Response.json(review, { status: review.status === 'done' ? 200 : 202, headers });
}

async function list(request: Request): Promise<Response> {
  const after = Number(new URL(request.url).searchParams.get('after'));
  if (!Number.isInteger(after)) return refuse(400, '`after` must be the `next` of an earlier page.');
  return Response.json(await inbox.list({ after }));
}

/** It goes through the outbox, and not `inbox.replay`, so that the status follows. The letter stays until the step succeeds. */
async function replay(_: Request, id: string): Promise<Response> {
  const letter = await inbox.get(id);
  if (!letter) return refuse(404, 'There is no such letter.');
  await env.MATTERS.getByName(letter.body.matter).reopen(letter.body);
  return new Response(null, { status: 202 });
}

async function dismiss(_: Request, id: string): Promise<Response> {
  return (await inbox.dismiss(id)) ? new Response(null, { status: 204 }) : refuse(404, 'There is no such letter.');
}

/** While a token is unset, nobody gets in. Digests are compared, so that the time taken tells nothing. */
async function bears(request: Request, token: string | undefined): Promise<boolean> {
  const given = request.headers.get('authorization')?.match(/^bearer +(.+)$/i)?.[1];
  if (!token || !given) return false;
  const encoder = new TextEncoder();
  return crypto.subtle.timingSafeEqual(await sha256(encoder.encode(given)), await sha256(encoder.encode(token)));
}

const sha256 = (bytes: BufferSource): Promise<ArrayBuffer> => crypto.subtle.digest('SHA-256', bytes);

const refuse = (status: number, error: string, headers?: HeadersInit): Response =>
  Response.json({ error }, { status, headers });
