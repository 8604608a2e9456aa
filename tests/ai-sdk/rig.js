// Runs in Node, on workerd and in Chromium.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { readUIMessageStream, streamText } from 'ai';
import { createPolicy } from 'llm-breakwater';
import { wrapModels } from 'llm-breakwater/ai-sdk';
import { fakeProvider } from 'llm-breakwater/testing';

globalThis.AI_SDK_LOG_WARNINGS = false;

export const VENDORS = {
  chat: (settings) => createOpenAI(settings).chat('gpt-4o'),
  responses: (settings) => createOpenAI(settings).responses('gpt-4.1'),
  claude: (settings) => createAnthropic(settings)('claude-sonnet-4-5'),
  gemini: (settings) => createGoogleGenerativeAI(settings)('gemini-2.5-flash'),
};

export const wholeAnswer = (name) => Array.from({ length: 6 }, (_, index) => `${name}-${index + 1}`).join(' ');

/** Two real providers, `a` and `b`, each on a fake of its own, behind one wrapped model. */
export function rig({ vendors = ['claude', 'chat'], a: first, b: second, targets = [], ...options } = {}) {
  const { clock } = options;
  const [a, b] = [first, second].map((settings, at) =>
    fakeProvider({ name: 'ab'[at], answerTokens: 6, clock, ...settings }),
  );
  const [modelA, modelB] = [a, b].map(({ fetch, baseURL }, at) =>
    VENDORS[vendors[at]]({ fetch, baseURL, apiKey: 'test' }),
  );
  const policy = createPolicy({
    targets: [
      { name: 'a', ...targets[0] },
      { name: 'b', ...targets[1] },
    ],
    retry: { baseMs: 1 },
    ...options,
  });
  const models = { a: modelA, b: modelB };
  return { a, b, policy, models, model: wrapModels(policy, models) };
}

/** Reads `textStream`, and gives what was shown and how it ended. */
export async function readText(options) {
  const seen = { text: '', errors: [] };
  const result = streamText({ prompt: 'Hi', onError: ({ error }) => void seen.errors.push(error), ...options });
  try {
    for await (const text of result.textStream) seen.text += text;
    seen.report = (await result.providerMetadata).breakwater;
  } catch (error) {
    seen.thrown = error;
  }
  return { ...seen, result };
}

/** Builds the message as `useChat` does, and gives every text that the page showed on the way. */
export async function readChat(options) {
  const result = streamText({ prompt: 'Hi', onError() {}, ...options });
  const seen = { shown: [], result };
  const stream = result.toUIMessageStream();
  const onError = (error) => {
    seen.error = error;
  };
  for await (const message of readUIMessageStream({ stream, onError })) {
    seen.parts = message.parts;
    seen.shown.push(message.parts.map((part) => part.text ?? '').join(''));
  }
  return { ...seen, text: seen.shown.at(-1) };
}
