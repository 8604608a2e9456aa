import { UsageError } from '../errors.ts';
import type { Json } from '../options/types.ts';
import { NO_USAGE } from './parts.ts';
import type { Content, Generated, StreamPart } from './spec.ts';

/** What `lastResort` gave, as a model's result. */
export function asGenerated(supplied: Json): Generated {
  const given = typeof supplied === 'string' ? { content: [{ type: 'text', text: supplied }] } : supplied;
  if (!Array.isArray(given?.content))
    throw new UsageError('for a language model, lastResort must return a text or { content: [...] }');
  const calls = given.content.some(({ type }: Content) => type === 'tool-call');
  const finishReason = { unified: calls ? 'tool-calls' : 'stop', raw: 'last_resort' };
  return { finishReason, usage: NO_USAGE, warnings: [], ...given };
}

export function asParts({ content, warnings, finishReason, usage, providerMetadata }: Generated): StreamPart[] {
  const parts = content.flatMap((item, index): StreamPart[] => {
    if (item.type !== 'text' && item.type !== 'reasoning') return [item];
    const id = `last-resort-${index}`;
    return [
      { type: `${item.type}-start`, id },
      { type: `${item.type}-delta`, id, delta: item.text },
      { type: `${item.type}-end`, id },
    ];
  });
  return [{ type: 'stream-start', warnings }, ...parts, { type: 'finish', finishReason, usage, providerMetadata }];
}
