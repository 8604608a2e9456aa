import type { Generation } from '../answer.ts';
import type { RefusalKind } from '../fault.ts';
import type { FakeRequest } from '../request.ts';
import type { Dialect } from './dialect.ts';

const ERRORS: Record<RefusalKind, [status: number, message: string]> = {
  overloaded: [503, 'server busy, please try again.  maximum pending requests exceeded'],
  rate_limited: [429, 'too many requests'],
  quota: [402, 'insufficient credits'],
  context_length: [400, 'the input length exceeds the context length'],
  invalid_request: [400, 'invalid request'],
  auth: [401, 'unauthorized'],
  model_not_found: [404, "model 'unknown' not found"],
  server_error: [500, 'an error was encountered while running the model'],
};

function error(kind: RefusalKind) {
  const [status, message] = ERRORS[kind];
  return { status, body: { error: message } };
}

function line(data: object): string {
  return `${JSON.stringify(data)}\n`;
}

function reply(generation: Generation, request: FakeRequest, content: string, calls: Generation['toolCalls']): object {
  const head = { model: generation.model, created_at: new Date(generation.created * 1000).toISOString(), done: false };
  if (request.url.includes('/api/generate')) return { ...head, response: content };
  const toolCalls = calls.map(({ name, json }) => ({ function: { name, arguments: JSON.parse(json) } }));
  return { ...head, message: { role: 'assistant', content, tool_calls: calls.length > 0 ? toolCalls : undefined } };
}

function ending({ finish, inputTokens, outputTokens }: Generation): object {
  const done_reason = finish === 'length' ? 'length' : 'stop';
  return { done: true, done_reason, prompt_eval_count: inputTokens, eval_count: outputTokens };
}

export const ollama: Dialect = {
  streamType: 'application/x-ndjson',
  ping: '\n',
  error,
  errorEvent: (kind) => line(error(kind).body),

  whole: (generation, request) => ({
    ...reply(generation, request, generation.text, generation.toolCalls),
    ...ending(generation),
  }),

  *stream(generation, request) {
    for (const word of generation.words) yield { kind: 'word', text: line(reply(generation, request, word, [])) };
    for (const call of generation.toolCalls) {
      yield { kind: 'last_fragment', text: line(reply(generation, request, '', [call])) };
    }
    yield { kind: 'end', text: line({ ...reply(generation, request, '', []), ...ending(generation) }) };
  },
};
