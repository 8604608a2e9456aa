// What a model's parts and results mean, in the core's words.

import type { Failure } from '../core/actions.ts';
import { PARTS, type Part, type Report } from '../generated/types.ts';
import type { Json } from '../options/types.ts';
import type { Finish, StreamPart } from './spec.ts';

export const PART = /* @__PURE__ */ Object.fromEntries(
  /* @__PURE__ */ PARTS.map((word, index) => [word, index]),
) as Record<Part, number>;

export const NO_USAGE: Finish['usage'] = {
  inputTokens: { total: undefined, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
  outputTokens: { total: undefined, text: undefined, reasoning: undefined },
};

/** Providers make up a finish part when a stream just stops. It has no reason of the server's own. */
export function isUnmarked({ unified, raw }: Finish['finishReason']): boolean {
  return unified === 'interrupted' || (unified === 'other' && raw == null);
}

export function endOf({ unified }: Finish['finishReason']): number {
  if (unified === 'length') return PART.capped;
  if (unified === 'content-filter') return PART.filtered;
  return unified === 'error' || unified === 'interrupted' ? PART.broken : PART.end;
}

/** `providersOwn` collects the ids of calls that the provider runs itself, which need not be held back. */
export function meaningOf(part: StreamPart, providersOwn: string[]): number {
  switch (part.type) {
    case 'text-delta':
    case 'reasoning-delta':
      return part.delta === '' ? PART.preamble : PART.content;
    case 'tool-input-start':
      if (part.providerExecuted) providersOwn.push(part.id);
      return part.providerExecuted ? PART.content : PART.tool;
    case 'tool-input-delta':
    case 'tool-input-end':
      return providersOwn.includes(part.id) ? PART.content : PART.tool;
    case 'tool-call':
      return part.providerExecuted ? PART.content : PART.tool;
    case 'tool-approval-request':
      return PART.tool;
    case 'tool-result':
    case 'file':
    case 'reasoning-file':
      return PART.content;
    case 'ping':
      return PART.ping;
    case 'finish':
      // The core judges an unmarked end when the stream closes, since a target may be allowed one.
      return isUnmarked(part.finishReason) ? PART.preamble : endOf(part.finishReason);
    default:
      return PART.preamble;
  }
}

/** A filtered answer goes to the caller as the model gave it, with its finish reason. */
export function isFiltered(failure: Failure): boolean {
  return failure.class === 'content_filter' && failure.handover === 'asSent';
}

export function withReport<Result extends Pick<Finish, 'providerMetadata'>>(result: Result, report: Report): Result {
  return { ...result, providerMetadata: { ...result.providerMetadata, breakwater: report as Json } };
}
