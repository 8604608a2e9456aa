import type { Generation } from '../answer.ts';
import { type Dialect, EVENT_STREAM, type Frame, fragmentFrames, namedEvent } from './dialect.ts';
import { openAiError } from './openai-chat.ts';

type WriteEvent = (type: string, data: object) => string;

function textPart(text: string): object {
  return { type: 'output_text', text, annotations: [], logprobs: [] };
}

function messageItem({ id, text }: Generation) {
  return { id: `msg_${id}`, type: 'message', status: 'completed', role: 'assistant', content: [textPart(text)] };
}

function callItem({ id, name, json }: Generation['toolCalls'][number]) {
  return { id: `fc_${id}`, type: 'function_call', status: 'completed', call_id: `call_${id}`, name, arguments: json };
}

function whole(generation: Generation) {
  const { id, created, model, text, toolCalls, finish, inputTokens, outputTokens } = generation;
  return {
    id: `resp_${id}`,
    object: 'response',
    created_at: created,
    status: finish === 'stop' ? 'completed' : 'incomplete',
    error: null,
    incomplete_details: finish === 'stop' ? null : { reason: finish === 'length' ? 'max_output_tokens' : finish },
    model,
    output: [...(text ? [messageItem(generation)] : []), ...toolCalls.map(callItem)],
    usage: {
      input_tokens: inputTokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: inputTokens + outputTokens,
    },
  };
}

function* messageFrames(generation: Generation, event: WriteEvent): Iterable<Frame> {
  const item = messageItem(generation);
  const place = { item_id: item.id, output_index: 0, content_index: 0 };
  const framing = (type: string, data: object): Frame => ({ kind: 'framing', text: event(type, data) });
  yield framing('response.output_item.added', {
    output_index: 0,
    item: { ...item, status: 'in_progress', content: [] },
  });
  yield framing('response.content_part.added', { ...place, part: textPart('') });
  for (const delta of generation.words) {
    yield { kind: 'word', text: event('response.output_text.delta', { ...place, delta, logprobs: [] }) };
  }
  yield framing('response.output_text.done', { ...place, text: generation.text, logprobs: [] });
  yield framing('response.content_part.done', { ...place, part: textPart(generation.text) });
  yield framing('response.output_item.done', { output_index: 0, item });
}

function* callFrames(call: Generation['toolCalls'][number], output_index: number, event: WriteEvent): Iterable<Frame> {
  const item = callItem(call);
  const place = { item_id: item.id, output_index };
  const begun = { ...item, status: 'in_progress', arguments: '' };
  const opening = event('response.output_item.added', { output_index, item: begun });
  yield* fragmentFrames(opening, call.fragments, (delta) =>
    event('response.function_call_arguments.delta', { ...place, delta }),
  );
  const done = { ...place, name: call.name, arguments: call.json };
  yield { kind: 'framing', text: event('response.function_call_arguments.done', done) };
  yield { kind: 'framing', text: event('response.output_item.done', { output_index, item }) };
}

export const openAiResponses: Dialect = {
  streamType: EVENT_STREAM,
  ping: namedEvent('keepalive', { sequence_number: 0 }),
  error: openAiError,
  errorEvent: (kind) => namedEvent('error', { sequence_number: 0, ...openAiError(kind).body }),
  whole,

  *stream(generation) {
    let sequence = 0;
    const event: WriteEvent = (type, data) => namedEvent(type, { sequence_number: sequence++, ...data });
    const response = whole(generation);
    const begun = { ...response, status: 'in_progress', incomplete_details: null, output: [], usage: null };
    yield { kind: 'framing', text: event('response.created', { response: begun }) };
    yield { kind: 'framing', text: event('response.in_progress', { response: begun }) };
    if (generation.text) yield* messageFrames(generation, event);
    for (const [index, call] of generation.toolCalls.entries()) {
      yield* callFrames(call, index + (generation.text ? 1 : 0), event);
    }
    yield { kind: 'end', text: event(`response.${response.status}`, { response }) };
  },
};
