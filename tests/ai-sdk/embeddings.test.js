import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createOpenAI } from '@ai-sdk/openai';
import { embed, embedMany, wrapEmbeddingModel } from 'ai';
import { wrapModels } from 'llm-breakwater/ai-sdk';
import { rig } from './rig.js';

const hostOf = ({ fetch, baseURL }, id = 'text-embedding-3-small') =>
  createOpenAI({ fetch, baseURL, apiKey: 'test' }).embedding(id);

test('another host of the model gives the same vector', async () => {
  const { policy, a, b } = rig();
  const model = wrapModels(policy, { a: hostOf(a), b: hostOf(b) });
  const healthy = await embed({ model, value: 'sea' });
  a.set({ fault: 'overloaded' });
  const { embedding, providerMetadata } = await embed({ model, value: 'sea' });
  assert.deepEqual([embedding, providerMetadata.breakwater.servedBy], [healthy.embedding, 'b']);
});

test('batches fit the smallest host', async () => {
  const { policy, a, b } = rig();
  const small = wrapEmbeddingModel({ model: hostOf(b), middleware: { overrideMaxEmbeddingsPerCall: () => 2 } });
  const model = wrapModels(policy, { a: hostOf(a), b: small });
  const { embeddings } = await embedMany({ model, values: ['a', 'b', 'c'] });
  assert.deepEqual([embeddings.length, a.requests.map(({ body }) => body.input.length)], [3, [2, 1]]);
});

test("the policy's last resort never stands in for a vector", async () => {
  const { policy, a } = rig({ a: { fault: 503 }, retry: { attempts: 1 }, lastResort: () => 'Sorry.' });
  await assert.rejects(embed({ model: wrapModels(policy, { a: hostOf(a) }), value: 'sea' }), { class: 'overloaded' });
});

test('different models, or kinds of model, are refused', () => {
  const { policy, models, a, b } = rig();
  const withB = (other) => () => wrapModels(policy, { a: hostOf(a), b: other });
  assert.throws(
    withB(hostOf(b, 'text-embedding-3-large')),
    /these differ: text-embedding-3-small, text-embedding-3-large/,
  );
  assert.throws(withB(models.b), /models\.b must be an embedding model/);
  assert.doesNotThrow(withB(hostOf(b, 'openai/text-embedding-3-small')));
});
