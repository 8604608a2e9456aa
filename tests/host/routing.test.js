import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPolicy } from 'llm-breakwater';
import { FORMATS, messages, post, rawRequest } from './support/requests.js';
import { ON_REAL_TIME, readReply, rig, trail } from './support/rig.js';

const said = (...content) => ({ messages: [{ role: 'user', content }] });
const parts = (...list) => ({ contents: [{ parts: list }] });

test('the chain starts from the target that the request matches, and never goes back up', async () => {
  const { policy, clock, backup, calls } = rig();
  backup.queue(529);
  const [url, body] = rawRequest('openai-chat', backup.origin, { model: 'small' });
  const { report } = await clock.run(policy.fetch(url, post(body)).then(readReply));
  assert.deepEqual([report.outcome, report.degraded, calls()], ['retried', false, [0, 2]]);
});

test('a request for a model that no target names is retried where it was sent', async () => {
  const { ask, primary, calls } = rig();
  primary.queue(529, 529);
  assert.equal((await ask({ model: 'another' })).status, 200);
  assert.deepEqual([calls(), primary.requests[2].model], [[3, 0], 'another']);
});

test('a policy with no targets retries', async () => {
  const { ask, primary } = rig({ targets: [] });
  primary.queue('reset', 529, 'quiet_end');
  assert.equal((await ask()).report.outcome, 'retried');
});

test('embeddings never change model or host', async () => {
  const { policy, clock, primary, calls } = rig();
  primary.queue(529, 500, 'cut');
  const response = await clock.run(policy.fetch(`${primary.baseURL}/embeddings`, post({ model: 'big', input: 'a' })));
  assert.equal((await response.json()).model, 'big');
  assert.deepEqual(calls(), [4, 0]);
});

for (const [format, own, other, expected] of [
  ['openai-chat', '/v1/', '/openai/v1/', '/openai/v1/chat/completions'],
  ['openai-chat', '/v1', '/v1beta/openai', '/v1beta/openai/chat/completions'],
  ['openai-chat', '/v1', '/deployments/d?api-version=1', '/deployments/d/chat/completions?api-version=1'],
  ['openai-chat', '', '/api/v1', '/api/v1/chat/completions'],
  ['anthropic', '', '/v1', '/v1/messages'],
  ['anthropic', '/v1', '', '/v1/messages'],
  ['anthropic', '/', '/anthropic', '/anthropic/v1/messages'],
  ['gemini', '', '/gateway/google', '/gateway/google/v1beta/models/small:generateContent'],
  ['gemini', '/v1beta', '', '/v1beta/models/small:generateContent'],
]) {
  test(`${format}: from the base "${own}" to the base "${other}", the path is ${expected}`, async () => {
    const bases = {
      primary: { baseURL: `https://primary.test${own}` },
      backup: { baseURL: `https://backup.test${other}` },
    };
    const { ask, primary, backup } = rig(bases);
    primary.set({ fault: 529 });
    await ask({ format });
    assert.equal(backup.requests[0].url, backup.origin + expected);
  });
}

test('a chain that mixes formats is refused for fetch, and serves run', async () => {
  const targets = ['anthropic', 'gemini'].map((format) => ({ name: format, format }));
  const policy = createPolicy({ targets });
  assert.throws(() => policy.fetch, /anthropic.*gemini/);
  assert.equal(typeof policy.with({ chain: ['gemini'] }).fetch, 'function');
  assert.equal((await policy.run(() => 1)).value, 1);
});

test('a fallback of another format gets no request', async () => {
  const { ask, primary, backup } = rig({ backup: { format: 'anthropic' } });
  primary.set({ fault: 529 });
  assert.deepEqual((await ask()).report.skipped, [{ target: 'backup', reason: 'format' }]);
  assert.equal(backup.stats.calls, 0);
});

for (const [name, request] of Object.entries({
  'a previous response': { format: 'openai-responses', previous_response_id: 'resp_1' },
  'an item reference': { format: 'openai-responses', input: [{ type: 'item_reference', id: 'msg_1' }] },
  'a vector store': { format: 'openai-responses', tools: [{ type: 'file_search', vector_store_ids: ['vs_1'] }] },
  'an OpenAI file': said({ type: 'file', file: { file_id: 'file-1' } }),
  'an earlier audio answer': { messages: [...messages, { role: 'assistant', audio: { id: 'audio_1' } }] },
  'an Anthropic file': { format: 'anthropic', ...said({ type: 'document', source: { type: 'file', file_id: 'f' } }) },
  'cached content': { format: 'gemini', cachedContent: 'cachedContents/1' },
  'a Gemini file': { format: 'gemini', ...parts({ fileData: { fileUri: 'https://primary.test/v1beta/files/1' } }) },
})) {
  test(`a request that leans on ${name} stays on its target`, async () => {
    const { ask, primary, calls } = rig();
    primary.queue(529, 500, 529);
    assert.equal((await ask(request)).report.outcome, 'retried');
    assert.deepEqual(calls(), [4, 0]);
  });
}

test("words in a prompt, a schema or a tool's arguments neither pin a request nor give it needs", async () => {
  const { ask, primary } = rig({ backup: { can: ['tools'] } });
  primary.set({ fault: 529 });
  const lookalike = { file_id: 'f', type: 'image' };
  const { report } = await ask({
    format: 'anthropic',
    tools: [{ name: 'f', input_schema: { properties: lookalike } }],
    ...said({ type: 'text', text: JSON.stringify(lookalike) }, { type: 'tool_use', input: lookalike }),
  });
  assert.equal(report.servedBy, 'backup');
});

const acting = {
  'a remote tool': ['/v1/responses', { model: 'big', input: 'go', tools: [{ type: 'mcp', server_label: 'crm' }] }],
  'an MCP server': ['/v1/messages', { model: 'big', messages, mcp_servers: [{ type: 'url', name: 'crm' }] }],
  'a background job': ['/v1/responses', { model: 'big', input: 'go', background: true }],
  'a batch': ['/v1/messages/batches', { requests: [{ params: { model: 'big', messages } }] }],
  'an upload': ['/v1/files', 'bytes'],
  'a video job': ['/v1/videos', { model: 'big', prompt: 'waves' }],
  "a thread's message": ['/v1/threads/t/messages', { role: 'user', content: 'hi' }],
};

for (const [name, [path, body]] of Object.entries(acting)) {
  test(`${name} is repeated only after a certain refusal`, async () => {
    for (const fault of [500, 502, 504, 'reset', 'hang', 429, 529]) {
      const { policy, clock, primary, backup } = rig({ deadlineMs: 60_000 });
      primary.queue(fault);
      const { status } = await clock.run(policy.fetch(primary.origin + path, post(body)).then(readReply));
      const refused = fault === 429 || fault === 529;
      assert.deepEqual(
        [fault, primary.stats.calls + backup.stats.calls, status < 400],
        [fault, refused ? 2 : 1, refused],
      );
    }
  });
}

const recording = new FormData();
recording.set('file', new File(['sound'], 'a.wav'));
for (const [path, init] of [
  ['/v1/models', {}],
  ['/v1/messages/count_tokens', post({ model: 'big', messages })],
  ['/v1/audio/speech', post({ model: 'tts', input: 'hello', voice: 'alloy' })],
  ['/v1/audio/transcriptions', { method: 'POST', body: recording }],
]) {
  test(`${path}, which changes nothing, is retried after a 500 and never rerouted`, async () => {
    const { policy, primary, calls } = rig(ON_REAL_TIME);
    primary.queue(500, 500);
    assert.equal((await policy.fetch(primary.origin + path, init)).status, 200);
    assert.deepEqual(calls(), [3, 0]);
  });
}

for (const [need, request] of [
  ['vision', said({ type: 'image_url', image_url: { url: 'data:image/png;base64,AA' } })],
  ['vision', { format: 'openai-responses', input: [{ role: 'user', content: [{ type: 'input_image' }] }] }],
  ['vision', { format: 'anthropic', ...said({ type: 'tool_result', content: [{ type: 'image', source: {} }] }) }],
  ['vision', { format: 'gemini', ...parts({ inlineData: { mimeType: 'image/png', data: 'AA' } }) }],
  ['vision', { format: 'ollama', messages: [{ role: 'user', content: 'what?', images: ['AA'] }] }],
  ['vision', said({ type: 'file', file: { file_data: 'data:application/pdf;base64,AA' } })],
  ['audio', said({ type: 'input_audio', input_audio: { data: 'AA' } })],
  ['audio', { format: 'gemini', ...parts({ inline_data: { mime_type: 'audio/wav', data: 'AA' } }) }],
  ...FORMATS.map((format) => ['tools', { format, tools: [{ name: 'f' }] }]),
  ['json', { response_format: { type: 'json_object' } }],
  ['json', { format: 'openai-responses', text: { format: { type: 'json_schema', schema: {} } } }],
  ['json', { format: 'anthropic', output_config: { format: { type: 'json_schema', schema: {} } } }],
  ['json', { format: 'gemini', generationConfig: { responseMimeType: 'application/json' } }],
  ['json', { format: 'gemini', generation_config: { response_schema: { type: 'object' } } }],
  ['context', said({ type: 'text', text: 'word '.repeat(4000) })],
]) {
  test(`${request.format ?? 'openai-chat'}: a target without the ${need} that is needed is skipped`, async () => {
    const can = ['vision', 'audio', 'tools', 'json'].filter((ability) => ability !== need);
    const { ask, primary, backup } = rig({ backup: { can, contextTokens: 2000 } });
    primary.set({ fault: 529 });
    const { report } = await ask(request);
    assert.deepEqual([report.skipped, backup.stats.calls], [[{ target: 'backup', reason: need }], 0]);
  });
}

test('empty tools and a text format need nothing', async () => {
  const { ask, primary } = rig({ backup: { can: [] } });
  primary.set({ fault: 529 });
  assert.equal((await ask({ tools: [], response_format: { type: 'text' } })).report.servedBy, 'backup');
});

test('an image is not sized by the length of its base64', async () => {
  const { ask, primary } = rig({ backup: { contextTokens: 8000 } });
  primary.set({ fault: 529 });
  const image = { type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(1e6)}` } };
  assert.equal((await ask(said(image))).report.servedBy, 'backup');
});

test("the caller's own target is never skipped on an estimate", async () => {
  const { ask } = rig({ primary: { contextTokens: 10 } });
  assert.deepEqual(trail((await ask(said('word '.repeat(4000)))).report), ['primary ok']);
});

test('when no target meets the needs option, nothing is sent', async () => {
  const { run, calls } = rig({ primary: { can: [] }, backup: { can: ['tools'] } });
  await assert.rejects(run(undefined, { needs: ['vision'] }), { class: 'no_target', message: /vision/ });
  assert.deepEqual(calls(), [0, 0]);
});
