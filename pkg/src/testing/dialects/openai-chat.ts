import type { Generation } from '../answer.ts';
import type { RefusalKind } from '../fault.ts';
import { type Dialect, dataEvent, EVENT_STREAM, fragmentFrames } from './dialect.ts';

const ERRORS: Record<RefusalKind, [status: number, type: string, code: string | null, message: string]> = {
  overloaded: [503, 'server_error', 'server_is_overloaded', 'The server is overloaded. Please try again later.'],
  rate_limited: [429, 'requests', 'rate_limit_exceeded', 'Rate limit reached for requests.'],
  quota: [429, 'insufficient_quota', 'insufficient_quota', 'You exceeded your current quota.'],
  context_length: [
    400,
    'invalid_request_error',
    'context_length_exceeded',
    "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
  ],
  invalid_request: [400, 'invalid_request_error', 'invalid_value', 'Invalid value in the request body.'],
  auth: [401, 'invalid_request_error', 'invalid_api_key', 'Incorrect API key provided.'],
  model_not_found: [404, 'invalid_request_error', 'model_not_found', 'The model does not exist.'],
  server_error: [500, 'server_error', null, 'The server had an error while processing your request.'],
};

export function openAiError(kind: RefusalKind, retryAfterMs?: number) {
  const [status, type, code, text] = ERRORS[kind];
  // A browser cannot read Retry-After, so the message is its only source for the wait.
  const hint = kind === 'rate_limited' && retryAfterMs ? ` Please try again in ${duration(retryAfterMs)}.` : '';
  return { status, body: { error: { message: text + hint, type, param: null, code } } };
}

/** A wait as OpenAI writes it: `174ms` or `18.642s`. */
export function duration(ms: number): string {
  return ms < 1000 ? `${Math.ceil(ms)}ms` : `${Math.ceil(ms) / 1000}s`;
}

function finishReason({ finish, toolCalls }: Generation): string {
  return finish === 'stop' && toolCalls.length > 0 ? 'tool_calls' : finish;
}

function usage({ inputTokens, outputTokens }: Generation): object {
  return { prompt_tokens: inputTokens, completion_tokens: outputTokens, total_tokens: inputTokens + outputTokens };
}

export const openAiChat: Dialect = {
  streamType: EVENT_STREAM,
  ping: ': keep-alive\n\n',
  error: openAiError,
  errorEvent: (kind) => dataEvent(openAiError(kind).body),

  whole(generation) {
    const { id, created, model, text, toolCalls } = generation;
    const calls = toolCalls.map(({ id, name, json }) => ({
      id: `call_${id}`,
      type: 'function',
      function: { name, arguments: json },
    }));
    const message =
      calls.length > 0
        ? { role: 'assistant', content: text || null, refusal: null, tool_calls: calls }
        : { role: 'assistant', content: text, refusal: null };
    const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(generation) }];
    return { id: `chatcmpl-${id}`, object: 'chat.completion', created, model, choices, usage: usage(generation) };
  },

  *stream(generation, request) {
    const { created, model } = generation;
    const id = `chatcmpl-${generation.id}`;
    const object = 'chat.completion.chunk';
    const chunk = (delta: object, finish_reason: string | null = null) =>
      dataEvent({ id, object, created, model, choices: [{ index: 0, delta, finish_reason }] });

    yield { kind: 'framing', text: chunk({ role: 'assistant', content: '', refusal: null }) };
    for (const content of generation.words) yield { kind: 'word', text: chunk({ content }) };
    for (const [index, { id, name, fragments }] of generation.toolCalls.entries()) {
      const opening = { index, id: `call_${id}`, type: 'function', function: { name, arguments: '' } };
      const write = (part: string) => chunk({ tool_calls: [{ index, function: { arguments: part } }] });
      yield* fragmentFrames(chunk({ tool_calls: [opening] }), fragments, write);
    }
    yield { kind: 'end', text: chunk({}, finishReason(generation)) };
    if ((request.body?.stream_options as { include_usage?: boolean } | undefined)?.include_usage) {
      yield { kind: 'end', text: dataEvent({ id, object, created, model, choices: [], usage: usage(generation) }) };
    }
    yield { kind: 'end', text: 'data: [DONE]\n\n' };
  },
};
