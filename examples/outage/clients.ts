import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import type { PolicyFetch } from 'llm-breakwater';
import OpenAI from 'openai';

export interface Client {
  name: string;
  /** Streams one answer, and gives all its text. */
  ask(prompt: string): Promise<string>;
}

/** The three official SDKs. All that they know of Breakwater is the `fetch` option. */
export function sdkClients(origin: string, apiKey: string, fetch: PolicyFetch): Client[] {
  const openai = new OpenAI({ baseURL: `${origin}/v1`, apiKey, fetch });
  const anthropic = new Anthropic({ baseURL: origin, apiKey, fetch });
  const google = new GoogleGenAI({ vertexai: false, apiKey, httpOptions: { baseUrl: origin, fetch } });
  const model = 'large';
  return [
    {
      name: 'openai',
      async ask(content) {
        const stream = openai.chat.completions.stream({ model, messages: [{ role: 'user', content }] });
        return (await stream.finalContent()) ?? '';
      },
    },
    {
      name: 'anthropic',
      ask: (content) =>
        anthropic.messages.stream({ model, max_tokens: 100, messages: [{ role: 'user', content }] }).finalText(),
    },
    {
      name: 'google',
      async ask(contents) {
        let text = '';
        for await (const chunk of await google.models.generateContentStream({ model, contents })) {
          text += chunk.text ?? '';
        }
        return text;
      },
    },
  ];
}
