import { describeThrown, headerLines } from './core/describe.ts';
import { classify_error, classify_reply } from './generated/core.js';
import type { Verdict } from './generated/types.ts';

/** A complete HTTP reply. */
export interface Reply {
  status: number;
  headers?: HeadersInit;
  /** The body's text. It may be a whole stream. */
  body?: string;
  /** The time of the reply, for waits that name a date. The default is now. */
  now?: number;
}

function isReply(value: unknown): value is Reply {
  const reply = value as Partial<Reply & Error> | undefined;
  return typeof reply?.status === 'number' && reply.message === undefined && !('error' in reply);
}

export function classifyLoaded(subject: unknown): Verdict {
  if (!isReply(subject)) return JSON.parse(classify_error(describeThrown(subject), Date.now()));
  const { status, headers, body, now = Date.now() } = subject;
  if (typeof (body ?? '') !== 'string')
    throw new TypeError('classify needs the body as text: pass `await response.text()`');
  return JSON.parse(classify_reply(status, headerLines(headers), new TextEncoder().encode(body ?? ''), now));
}
