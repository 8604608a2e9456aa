import OpenAI from 'openai';
import { IDLE_MS } from './settings.js';

export function opener({ baseURL, apiKey, model }, fetch, maxRetries) {
  const { completions } = new OpenAI({ baseURL, apiKey, fetch, maxRetries, logLevel: 'off' }).chat;
  return ({ prompt, stream }, signal) =>
    completions.create({ model, messages: [{ role: 'user', content: prompt }], stream }, { signal });
}

/** The SDK as it comes, with no safeguard added. */
export function plainClient(target, fetch) {
  const open = opener(target, fetch);
  return async (request) => {
    const response = await open(request, request.signal);
    if (!request.stream) return response.choices[0].message.content;
    let text = '';
    for await (const { choices } of response) {
      text += choices[0]?.delta?.content ?? '';
      if (text) request.onToken();
    }
    return text;
  };
}

async function* tokensOf(response) {
  let finished = false;
  for await (const { choices } of response) {
    if (choices[0]?.delta?.content) yield choices[0].delta.content;
    finished ||= Boolean(choices[0]?.finish_reason);
  }
  if (!finished) throw new Error('the stream ended without a finish reason');
}

/**
 * The glue that a general-purpose policy needs. An attempt is the part that is safe to repeat: a whole call, or a
 * stream up to its first token. It gives a function that reads the rest, with an idle limit and a check of the end.
 */
export function carefulAttempt(target, fetch) {
  const open = opener(target, fetch, 0);
  return async (request, signal) => {
    const response = await open(request, AbortSignal.any([request.signal, signal]));
    if (!request.stream) return () => response.choices[0].message.content;
    const tokens = tokensOf(response);
    let next = await tokens.next();
    return async () => {
      let text = '';
      request.onToken();
      while (!next.done) {
        text += next.value;
        const idle = setTimeout(() => response.controller.abort(), IDLE_MS);
        next = await tokens.next().finally(() => clearTimeout(idle));
      }
      return text;
    };
  };
}
