import type { Generation } from '../answer.ts';
import type { RefusalKind } from '../fault.ts';
import { type Dialect, dataEvent, EVENT_STREAM } from './dialect.ts';

const OVER_QUOTA = 'You exceeded your current quota, please check your plan and billing details.';

const ERRORS: Record<RefusalKind, [code: number, status: string, message: string, quotaId?: string]> = {
  overloaded: [503, 'UNAVAILABLE', 'The model is overloaded. Please try again later.'],
  rate_limited: [429, 'RESOURCE_EXHAUSTED', OVER_QUOTA, 'GenerateRequestsPerMinutePerProjectPerModel'],
  quota: [429, 'RESOURCE_EXHAUSTED', OVER_QUOTA, 'GenerateRequestsPerDayPerProjectPerModel'],
  context_length: [
    400,
    'INVALID_ARGUMENT',
    'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
  ],
  invalid_request: [400, 'INVALID_ARGUMENT', 'Request contains an invalid argument.'],
  auth: [400, 'INVALID_ARGUMENT', 'API key not valid. Please pass a valid API key.'],
  model_not_found: [404, 'NOT_FOUND', 'models/unknown is not found for API version v1beta.'],
  server_error: [500, 'INTERNAL', 'An internal error has occurred.'],
};

const FINISH_REASONS = { stop: 'STOP', length: 'MAX_TOKENS', content_filter: 'SAFETY' };

function error(kind: RefusalKind, retryAfterMs?: number) {
  const [code, status, message, quotaId] = ERRORS[kind];
  const details: object[] = [];
  if (quotaId) details.push({ '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations: [{ quotaId }] });
  if (retryAfterMs !== undefined) {
    details.push({ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: `${retryAfterMs / 1000}s` });
  }
  return { status: code, body: { error: { code, message, status, details } } };
}

function reply({ id, model, inputTokens }: Generation, parts: object[], tokens: number, finishReason?: string): object {
  return {
    candidates: [{ content: { parts, role: 'model' }, finishReason, index: 0 }],
    usageMetadata: {
      promptTokenCount: inputTokens,
      candidatesTokenCount: tokens,
      totalTokenCount: inputTokens + tokens,
    },
    modelVersion: model,
    responseId: id,
  };
}

function functionCall({ name, json }: Generation['toolCalls'][number]): object {
  return { functionCall: { name, args: JSON.parse(json) } };
}

export const gemini: Dialect = {
  streamType: EVENT_STREAM,
  ping: ': keep-alive\n\n',
  error,
  errorEvent: (kind) => dataEvent(error(kind).body),

  whole(generation) {
    const { text, toolCalls, outputTokens, finish } = generation;
    const parts = [...(text ? [{ text }] : []), ...toolCalls.map(functionCall)];
    return reply(generation, parts, outputTokens, FINISH_REASONS[finish]);
  },

  *stream(generation) {
    let tokens = 0;
    for (const text of generation.words)
      yield { kind: 'word', text: dataEvent(reply(generation, [{ text }], ++tokens)) };
    for (const call of generation.toolCalls) {
      tokens += call.fragments.length;
      yield { kind: 'last_fragment', text: dataEvent(reply(generation, [functionCall(call)], tokens)) };
    }
    yield {
      kind: 'end',
      text: dataEvent(reply(generation, [{ text: '' }], tokens, FINISH_REASONS[generation.finish])),
    };
  },
};
