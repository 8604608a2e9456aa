// Requests in each wire format, and the real SDKs that send them. It loads in Node, workerd and browsers.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';
import { CALLER_KEY, messages, post, rawRequest } from './requests.js';

const openai = (origin, fetch) =>
  new OpenAI({ baseURL: `${origin}/v1`, apiKey: CALLER_KEY, fetch, dangerouslyAllowBrowser: true });
const anthropic = (origin, fetch) =>
  new Anthropic({ baseURL: origin, apiKey: CALLER_KEY, fetch, dangerouslyAllowBrowser: true });
const google = (origin, fetch) => new GoogleGenAI({ apiKey: CALLER_KEY, httpOptions: { baseUrl: origin, fetch } });

export const sdks = { openai, anthropic, google };

/** A client as lax as the SDKs: it does not look for the end marker. */
async function* jsonLines(body) {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of body) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split('\n');
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

/** `ask` gives a whole answer or an iterable of events, with the SDK's own retries left on. `text` reads either. */
export const clients = {
  'openai-chat': {
    ask: ({ origin, fetch, model, stream, options }) =>
      openai(origin, fetch).chat.completions.create({ model, messages, stream }, options),
    text: ({ choices: [choice] }) => (choice?.delta ?? choice?.message)?.content,
  },
  'openai-responses': {
    ask: ({ origin, fetch, model, stream, options }) =>
      openai(origin, fetch).responses.create({ model, input: messages, stream }, options),
    text: (event) => (event.type === 'response.output_text.delta' ? event.delta : event.output_text),
  },
  anthropic: {
    ask: ({ origin, fetch, model, stream, options }) =>
      anthropic(origin, fetch).messages.create({ model, messages, max_tokens: 100, stream }, options),
    text: (event) => (event.delta ?? event.content?.[0])?.text,
  },
  gemini: {
    ask({ origin, fetch, model, stream, options }) {
      const request = { model, contents: messages[0].content, config: { abortSignal: options?.signal } };
      const { models } = google(origin, fetch);
      return stream ? models.generateContentStream(request) : models.generateContent(request);
    },
    text: ({ candidates }) => candidates?.[0].content?.parts.map((part) => part.text ?? '').join(''),
  },
  ollama: {
    async ask({ origin, fetch = globalThis.fetch, model, stream, options }) {
      const [url, body] = rawRequest('ollama', origin, { model, stream });
      const response = await fetch(url, post(body, { signal: options?.signal }));
      if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
      return stream ? jsonLines(response.body) : response.json();
    },
    text: (event) => event.message?.content,
  },
};

/** The text of one answer, through the format's SDK. */
export async function askSdk(format, { model = 'big', stream = false, ...request }) {
  const { ask, text } = clients[format];
  const answer = await ask({ model, stream, ...request });
  if (!stream) return text(answer);
  let all = '';
  for await (const event of answer) all += text(event) ?? '';
  return all;
}
