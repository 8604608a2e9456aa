import assert from 'node:assert/strict';
import { test } from 'node:test';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { memoryStore } from 'llm-breakwater';
import { z } from 'zod';
import { readText, rig, wholeAnswer } from './rig.js';

const keyed = (key) => ({ breakwater: { key } });
const picture = (data) => [
  {
    role: 'user',
    content: [
      { type: 'text', text: 'What is this?' },
      { type: 'file', mediaType: 'image/png', data },
    ],
  },
];

/** Each gives the text, the report and the response, or throws the call's error. */
const STYLES = {
  async generateText(options) {
    const { text, providerMetadata, response } = await generateText(options);
    return { text, report: providerMetadata.breakwater, response };
  },
  async streamText(options) {
    const { text, report, errors, result } = await readText({ prompt: undefined, ...options });
    if (errors.length > 0) throw errors[0];
    return { text, report, response: await result.response };
  },
};

for (const [style, call] of Object.entries(STYLES)) {
  test(`${style}: a key is answered once, and refuses another request`, async () => {
    const { model, a } = rig({ vendors: ['chat', 'chat'] });
    const options = { model, prompt: 'Hi', providerOptions: keyed('k') };
    const [first, second] = [await call(options), await call(options)];
    assert.deepEqual([second.text, second.report.outcome, a.stats.calls], [wholeAnswer('a'), 'replayed', 1]);
    assert.deepEqual(second.response.timestamp, first.response.timestamp);
    await assert.rejects(call({ ...options, prompt: 'Bye' }), { class: 'key_conflict' });
  });

  test(`${style}: the store holds no prompt`, async () => {
    const store = memoryStore();
    const written = [];
    const spy =
      (name) =>
      (...given) =>
        written.push(given) && store[name](...given);
    const { model } = rig({ store: { get: spy('get'), set: spy('set'), swap: spy('swap') }, staleMs: 1000 });
    await call({ model, prompt: 'my-private-words', providerOptions: keyed('k') });
    assert.match(JSON.stringify(written), /a-6/);
    assert.doesNotMatch(JSON.stringify(written), /my-private-words/);
  });

  test(`${style}: a stale answer serves the same picture and caller, and no other`, async () => {
    const { model, a, b } = rig({ staleMs: 60_000, retry: { attempts: 2 }, breaker: { failures: 100 } });
    const [one, other] = [1, 2].map((last) => new Uint8Array(10_000).fill(last, -1));
    await call({ model, messages: picture(one) });
    for (const fake of [a, b]) fake.set({ fault: 'overloaded' });
    const { text, report } = await call({ model, messages: picture(one) });
    assert.deepEqual([text, report.outcome], [wholeAnswer('a'), 'stale']);
    await assert.rejects(call({ model, messages: picture(other) }), { class: 'overloaded' });
    const headers = { authorization: 'Bearer another-tenant' };
    await assert.rejects(call({ model, messages: picture(one), headers }), { class: 'overloaded' });
  });

  test(`${style}: the last resort is a text or content, and anything else is named`, async () => {
    const down = (lastResort) => ({
      model: rig({ a: { fault: 529 }, b: { fault: 503 }, retry: { attempts: 2 }, lastResort }).model,
      prompt: 'Hi',
    });
    const { text, report } = await call(down((error) => `Sorry: ${error.class}`));
    assert.deepEqual([text, report.outcome, report.degraded], ['Sorry: overloaded', 'last_resort', true]);
    assert.equal((await call(down(() => ({ content: [{ type: 'text', text: 'Later.' }] })))).text, 'Later.');
    await assert.rejects(call(down(() => 7)), /lastResort must return a text/);
  });

  test(`${style}: a model that cannot see is skipped, and a large picture is not taken for a long prompt`, async () => {
    const messages = picture(Buffer.alloc(1_000_000, 1));
    const blind = rig({ targets: [{ can: ['tools'] }] });
    assert.deepEqual((await call({ model: blind.model, messages })).report.skipped, [
      { target: 'a', reason: 'vision' },
    ]);
    const small = rig({ a: { fault: 529 }, targets: [{}, { contextTokens: 2000 }] });
    assert.equal((await call({ model: small.model, messages })).report.servedBy, 'b');
  });

  test(`${style}: shrink cuts a prompt that does not fit, and keeps its files`, async () => {
    const shrink = (options) => ({ ...options, prompt: options.prompt.slice(-1) });
    const { model, a } = rig({ shrink, limits: { inputTokens: 2000 } });
    const old = [
      { role: 'user', content: 'ancient '.repeat(2000) },
      { role: 'assistant', content: 'Yes.' },
    ];
    const { report } = await call({ model, messages: [...old, ...picture(new Uint8Array(30_000))] });
    assert.deepEqual([report.attempts[0].shrunk, a.requests[0].body.messages.length], [true, 1]);
    assert.equal(a.requests[0].body.messages[0].content[1].source.data.length, 40_000);
  });

  test(`${style}: a target's rewrite changes its own request alone`, async () => {
    const rewrite = (options) => {
      options.prompt[0].content[0].text = 'Rewritten';
    };
    const { model, a, b } = rig({ a: { fault: 529 }, targets: [{ rewrite }] });
    await call({ model, messages: picture(new URL('https://pictures.test/cat.png')) });
    assert.match(a.requests[0].text, /Rewritten.*cat\.png/);
    assert.match(b.requests[0].text, /What is this.*cat\.png/);
  });

  test(`${style}: limits refuse a request before it is sent, and cap one that has no cap`, async () => {
    const { model, a } = rig({ limits: { inputTokens: 100, outputTokens: 50 } });
    await assert.rejects(call({ model, prompt: 'long '.repeat(200) }), { class: 'limit' });
    await assert.rejects(call({ model, prompt: 'Hi', maxOutputTokens: 51 }), { class: 'limit' });
    await call({ model, prompt: 'Hi' });
    assert.deepEqual(
      a.requests.map(({ body }) => body.max_tokens),
      [50],
    );
  });

  test(`${style}: a request that makes the provider act is not sent again`, async () => {
    const { model, a, b } = rig({ a: { fault: 'reset' } });
    const providerOptions = { anthropic: { mcpServers: [{ type: 'url', name: 'shop', url: 'https://shop.test' }] } };
    await assert.rejects(call({ model, prompt: 'Hi', providerOptions }), { class: 'network' });
    assert.equal(a.stats.calls + b.stats.calls, 1);
  });
}

test('one key covers every step of a tool loop', async () => {
  for (const call of [generateText, streamText]) {
    const answer = ({ number }) => (number === 1 ? { toolCalls: [{ name: 'time', arguments: {} }] } : 'Noon.');
    const { model, a } = rig({ a: { answer } });
    const tools = { time: tool({ inputSchema: z.object({}), execute: () => '12:00' }) };
    const ask = async () =>
      (await call({ model, prompt: 'Hi', tools, stopWhen: stepCountIs(3), providerOptions: keyed('k') })).text;
    assert.deepEqual([await ask(), await ask(), a.stats.calls], ['Noon.', 'Noon.', 2]);
  }
});

test('accept judges the text of a whole answer', async () => {
  const { model } = rig({ accept: ({ text }) => text.startsWith('b') });
  const { report } = await STYLES.generateText({ model, prompt: 'Hi' });
  assert.deepEqual(
    report.attempts.map((attempt) => attempt.class),
    ['rejected', 'rejected', 'ok'],
  );
});

test('a call may choose its own chain', async () => {
  const { model } = rig();
  const providerOptions = { breakwater: { chain: ['b'] } };
  assert.equal((await generateText({ model, prompt: 'Hi', providerOptions })).text, wholeAnswer('b'));
});
