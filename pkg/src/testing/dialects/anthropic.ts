import type { Generation } from '../answer.ts';
import type { RefusalKind } from '../fault.ts';
import { type Dialect, EVENT_STREAM, fragmentFrames, namedEvent } from './dialect.ts';

const ERRORS: Record<RefusalKind, [status: number, type: string, message: string]> = {
  overloaded: [529, 'overloaded_error', 'Overloaded'],
  rate_limited: [429, 'rate_limit_error', 'This request would exceed the rate limit for your organization.'],
  quota: [400, 'invalid_request_error', 'Your credit balance is too low to access the Anthropic API.'],
  context_length: [400, 'invalid_request_error', 'prompt is too long: 210000 tokens > 200000 maximum'],
  invalid_request: [400, 'invalid_request_error', 'messages: Field required'],
  auth: [401, 'authentication_error', 'invalid x-api-key'],
  model_not_found: [404, 'not_found_error', 'model: unknown'],
  server_error: [500, 'api_error', 'Internal server error'],
};

const STOP_REASONS = { stop: 'end_turn', length: 'max_tokens', content_filter: 'refusal' };

function error(kind: RefusalKind) {
  const [status, type, message] = ERRORS[kind];
  return { status, body: { type: 'error', error: { type, message } } };
}

function stopReason({ finish, toolCalls }: Generation): string {
  return finish === 'stop' && toolCalls.length > 0 ? 'tool_use' : STOP_REASONS[finish];
}

function message(generation: Generation, content: object[], stop_reason: string | null, output_tokens: number): object {
  const { id, model, inputTokens } = generation;
  const usage = { input_tokens: inputTokens, output_tokens };
  return {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    content,
    stop_reason,
    stop_sequence: null,
    usage,
  };
}

function toolUse({ id, name }: Generation['toolCalls'][number], input: unknown): object {
  return { type: 'tool_use', id: `toolu_${id}`, name, input };
}

export const anthropic: Dialect = {
  streamType: EVENT_STREAM,
  ping: namedEvent('ping'),
  error,
  errorEvent: (kind) => namedEvent('error', error(kind).body),

  whole(generation) {
    const { text, toolCalls, outputTokens } = generation;
    const calls = toolCalls.map((call) => toolUse(call, JSON.parse(call.json)));
    return message(generation, text ? [{ type: 'text', text }, ...calls] : calls, stopReason(generation), outputTokens);
  },

  *stream(generation) {
    let index = 0;
    const start = (content_block: object) => namedEvent('content_block_start', { index, content_block });
    const delta = (delta: object) => namedEvent('content_block_delta', { index, delta });
    const stop = () => namedEvent('content_block_stop', { index: index++ });

    yield { kind: 'framing', text: namedEvent('message_start', { message: message(generation, [], null, 1) }) };
    if (generation.text) {
      yield { kind: 'framing', text: start({ type: 'text', text: '' }) };
      yield { kind: 'framing', text: anthropic.ping };
      for (const text of generation.words) yield { kind: 'word', text: delta({ type: 'text_delta', text }) };
      yield { kind: 'framing', text: stop() };
    }
    for (const call of generation.toolCalls) {
      const write = (partial_json: string) => delta({ type: 'input_json_delta', partial_json });
      yield* fragmentFrames(start(toolUse(call, {})), call.fragments, write);
      yield { kind: 'framing', text: stop() };
    }
    const ending = {
      delta: { stop_reason: stopReason(generation), stop_sequence: null },
      usage: { output_tokens: generation.outputTokens },
    };
    yield { kind: 'end', text: namedEvent('message_delta', ending) };
    yield { kind: 'end', text: namedEvent('message_stop') };
  },
};
