// The Worker holds the keys. Its two targets speak different formats, and the page sees neither.
import { createPolicy } from 'llm-breakwater';
import { relay } from 'llm-breakwater/workers';

export interface Env {
  ANTHROPIC_BASE_URL: string;
  ANTHROPIC_API_KEY: string;
  OPENAI_BASE_URL: string;
  OPENAI_API_KEY: string;
}

export interface Message {
  role: 'user' | 'assistant';
  content: string;
}

// At module scope, so that what one request learns of a provider's health serves the next.
const policy = createPolicy({
  targets: [
    { name: 'claude', model: 'claude-sonnet-4-5' },
    { name: 'gpt', model: 'gpt-5' },
  ],
  workflow: 'chat',
  deadlineMs: 120_000,
  idleMs: 20_000,
  afterOutput: 'restart',
  lastResort: () => 'I cannot answer just now. Please try again in a minute.',
});

function post(url: string, headers: Record<string, string>, body: object, signal: AbortSignal): Promise<Response> {
  return fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ ...body, stream: true }),
    signal,
  });
}

function isConversation(body: unknown): body is Message[] {
  const isMessage = (message: Partial<Message> | null): boolean =>
    (message?.role === 'user' || message?.role === 'assistant') && typeof message.content === 'string';
  return Array.isArray(body) && body.length > 0 && body.every(isMessage);
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    if (request.method !== 'POST' || new URL(request.url).pathname !== '/chat')
      return new Response('Not found', { status: 404 });
    const messages: unknown = await request.json().catch(() => undefined);
    if (!isConversation(messages))
      return new Response('The body must be a JSON list of { role, content }', { status: 400 });

    const anthropic = { 'x-api-key': env.ANTHROPIC_API_KEY, 'anthropic-version': '2023-06-01' };
    const openai = { authorization: `Bearer ${env.OPENAI_API_KEY}` };
    return relay(request, policy, (forClient) =>
      forClient.stream({
        claude: ({ target: { model }, signal }) =>
          post(`${env.ANTHROPIC_BASE_URL}/messages`, anthropic, { model, messages, max_tokens: 1024 }, signal),
        gpt: ({ target: { model }, signal }) =>
          post(`${env.OPENAI_BASE_URL}/chat/completions`, openai, { model, messages }, signal),
      }),
    );
  },
};
