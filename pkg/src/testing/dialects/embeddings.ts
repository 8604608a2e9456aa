import { hash } from '../../workers/store-hash.ts';
import type { Generation } from '../answer.ts';
import type { FakeRequest } from '../request.ts';

const DEFAULT_DIMENSIONS = 8;
const MAX_DIMENSIONS = 4096;

/** OpenAI's embeddings. A vector depends only on the model and the input, as on any two hosts of one model. */
export function embeddings({ model, inputTokens }: Generation, { body = {} }: FakeRequest): object {
  const inputs = Array.isArray(body.input) && typeof body.input[0] !== 'number' ? body.input : [body.input];
  const dimensions = Math.min(Math.max(Number(body.dimensions) || DEFAULT_DIMENSIONS, 1), MAX_DIMENSIONS);
  const data = inputs.map((input, index) => {
    const vector = vectorFor(`${model}:${input}`, dimensions);
    const embedding =
      body.encoding_format === 'base64' ? btoa(String.fromCharCode(...new Uint8Array(vector.buffer))) : [...vector];
    return { object: 'embedding', index, embedding };
  });
  return { object: 'list', data, model, usage: { prompt_tokens: inputTokens, total_tokens: inputTokens } };
}

function vectorFor(text: string, dimensions: number): Float32Array {
  const seed = hash(text);
  return Float32Array.from({ length: dimensions }, (_, index) => Math.sin(seed * (index + 1)));
}
