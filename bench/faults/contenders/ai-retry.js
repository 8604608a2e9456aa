// The AI SDK with ai-retry's call-level API. It goes on to the next model at once, and backs off between rounds.
import { createOpenAI } from '@ai-sdk/openai';
import { wrapLanguageModel } from 'ai';
import { experimental_retryableGenerateText as generateText } from 'ai-retry/generate-text';
import { experimental_retryableStreamText as streamText } from 'ai-retry/stream-text';
import { ATTEMPT_MS, backoffMs, FIRST_TOKEN_MS, IDLE_MS, RETRIES } from './settings.js';

const within =
  (ms, method) =>
  async ({ model, params }) => {
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(new DOMException('attempt timeout', 'TimeoutError')), ms);
    const abortSignal = AbortSignal.any([params.abortSignal, controller.signal]);
    return Promise.resolve(model[method]({ ...params, abortSignal })).finally(() => clearTimeout(timer));
  };

/** The limits sit on the model, because the SDK starts its own timer only once a stream has opened. */
function timedModel({ name, baseURL, apiKey, model }, fetch) {
  return wrapLanguageModel({
    model: createOpenAI({ name, baseURL, apiKey, fetch }).chat(model),
    middleware: { wrapGenerate: within(ATTEMPT_MS, 'doGenerate'), wrapStream: within(FIRST_TOKEN_MS, 'doStream') },
  });
}

const rotation =
  (models) =>
  ({ current, attempts }) => {
    const reason = current.result?.finishReason;
    if (current.type === 'error' ? current.error?.name === 'AbortError' : (reason.unified ?? reason) === 'stop')
      return undefined;
    const next = (models.findIndex(({ modelId }) => modelId === current.model.modelId) + 1) % models.length;
    const round = attempts.length / models.length;
    const delay = Number.isInteger(round) ? backoffMs(round, current.error?.responseHeaders?.['retry-after']) : 0;
    return { model: models[next], maxAttempts: RETRIES + 1, delay, backoffFactor: 1 };
  };

async function read({ stream }, onToken) {
  let text = '';
  for await (const part of stream) {
    if (part.type === 'error') throw part.error;
    if (part.type === 'finish' && part.finishReason === 'stop') return text;
    if (part.type === 'text-delta') text += part.text;
    if (text) onToken();
  }
  throw new Error('the stream ended without a finish reason');
}

export const aiRetry =
  ({ fetch, targets }) =>
  () => {
    const models = targets.map((target) => timedModel(target, fetch));
    return async ({ prompt, stream, signal, onToken }) => {
      const call = { model: models[0], prompt, retry: [rotation(models)], abortSignal: signal };
      if (!stream) return (await generateText(call)).text;
      return read(await streamText({ ...call, timeout: { chunkMs: IDLE_MS }, onError() {} }), onToken);
    };
  };
