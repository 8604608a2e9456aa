// Parts that the fake provider does not send, from the SDK's own mock model.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MockLanguageModelV4 } from 'ai/test';
import { createPolicy } from 'llm-breakwater';
import { wrapModels } from 'llm-breakwater/ai-sdk';

const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }];
const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
const finish = { type: 'finish', finishReason: { unified: 'stop', raw: 'stop' }, usage };
const text = { type: 'text-delta', id: '0', delta: 'Hello' };

function streaming(parts, options) {
  const model = new MockLanguageModelV4({ doStream: async () => ({ stream: ReadableStream.from(parts) }) });
  const wrapped = wrapModels(createPolicy({ retry: { attempts: 1 } }), { model }, options);
  return async () => {
    const seen = [];
    try {
      for await (const part of (await wrapped.doStream({ prompt })).stream) seen.push(part);
    } catch (error) {
      return { seen, error };
    }
    return { seen };
  };
}

test("a tool that the provider runs streams as it comes, and the caller's own is held back", async () => {
  const search = [
    { type: 'tool-input-start', id: 's', toolName: 'search', providerExecuted: true },
    { type: 'tool-input-delta', id: 's', delta: '{}' },
    { type: 'tool-input-end', id: 's' },
    { type: 'tool-call', toolCallId: 's', toolName: 'search', input: '{}', providerExecuted: true },
    { type: 'tool-result', toolCallId: 's', toolName: 'search', result: [] },
    text,
  ];
  const own = { type: 'tool-call', toolCallId: 'p', toolName: 'pay', input: '{}' };
  const { seen, error } = await streaming([...search, own, { type: 'ping' }, text])();
  assert.deepEqual(seen, [...search, { type: 'ping' }, { type: 'error', error }]);
  assert.equal(error.class, 'incomplete');
});

test('a finish that the server gave no reason for is no proper end', async () => {
  const endingIn = (raw) => streaming([text, { ...finish, finishReason: { unified: 'other', raw } }])();
  assert.equal((await endingIn(undefined)).error.class, 'incomplete');
  assert.equal((await endingIn('eos')).seen.at(-1).finishReason.raw, 'eos');
});

test("an unfamiliar error part is the server's fault, and its words are kept", async () => {
  const { error } = await streaming([{ type: 'error', error: { message: 'gremlins' } }])();
  assert.deepEqual([error.class, error.cause.body], ['server_error', '{"message":"gremlins"}']);
});

test('generated files are replayed as files', async () => {
  const url = new URL('https://files.test/sea.png');
  const file = (data) => ({ type: 'file', mediaType: 'image/png', data });
  const files = [file({ type: 'data', data: Buffer.from('sea') }), file({ type: 'url', url })];
  const read = streaming([...files, finish], { key: 'k' });
  assert.deepEqual((await read()).seen.slice(0, 2), files);
  const [bytes, link, end] = (await read()).seen;
  assert.equal(end.providerMetadata.breakwater.outcome, 'replayed');
  assert.deepEqual([atob(bytes.data.data), link.data.url.href], ['sea', url.href]);
});
