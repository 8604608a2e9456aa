// Plain requests and readers. It loads in Node, workerd and browsers.

export const FORMATS = ['openai-chat', 'openai-responses', 'anthropic', 'gemini', 'ollama'];
export const CALLER_KEY = 'sk-caller-secret';
export const PROMPT = 'a confidential prompt';
export const messages = [{ role: 'user', content: PROMPT }];

/** What a fake called `name` answers when its `answerTokens` is 6. */
export const answerOf = (name) => Array.from({ length: 6 }, (_, index) => `${name}-${index + 1}`).join(' ');

/** The URL and the body of a generation request. */
export function rawRequest(format, origin, { model = 'big', stream = false, ...more } = {}) {
  const action = stream ? 'streamGenerateContent?alt=sse' : 'generateContent';
  const [path, body] = {
    'openai-chat': ['/v1/chat/completions', { model, messages, stream }],
    'openai-responses': ['/v1/responses', { model, input: messages, stream }],
    anthropic: ['/v1/messages', { model, messages, max_tokens: 100, stream }],
    gemini: [`/v1beta/models/${model}:${action}`, { contents: [{ parts: [{ text: PROMPT }] }] }],
    ollama: ['/api/chat', { model, messages, stream }],
  }[format];
  return [origin + path, { ...body, ...more }];
}

export function post(body, { headers, ...init } = {}) {
  const usual = { 'content-type': 'application/json', authorization: `Bearer ${CALLER_KEY}` };
  return { method: 'POST', body: JSON.stringify(body), headers: { ...usual, ...headers }, ...init };
}

/** Reads `policy.stream` as a chat window would. `text` and `data` are what is left on show. */
export async function readChat(stream, onEvent) {
  const chat = { text: '', data: [], events: [], resets: 0 };
  try {
    for await (const event of stream) {
      chat.events.push(event);
      if (event.type === 'text') chat.text += event.text;
      if (event.type === 'data') chat.data.push(event.data);
      if (event.type === 'reset') Object.assign(chat, { text: '', data: [], resets: chat.resets + 1 });
      if (event.type === 'end') chat.report = event.report;
      await onEvent?.(event);
    }
  } catch (error) {
    chat.error = error;
  }
  return chat;
}
