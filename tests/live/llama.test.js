// Two real llama-servers and the real SDKs. Run with `npm run test:live`.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createPolicy, reportOf } from 'llm-breakwater';
import { sdks } from '../host/support/clients.js';
import { readChat } from '../host/support/requests.js';
import { trail } from '../host/support/rig.js';
import { startLlama } from './llama.js';

const large = await startLlama('large', 2048);
after(large.stop);

const request = (content, max_tokens) => ({
  model: 'smol',
  messages: [{ role: 'user', content }],
  max_tokens,
  temperature: 0,
});
const story = (tokens) => ({
  ...request('Tell a long story about a lighthouse.', tokens),
  stream: true,
  ignore_eos: true,
});
const chatOf = ({ baseURL }, fetch) => sdks.openai(baseURL, fetch).chat.completions;

async function withSmall(t, options, status) {
  const small = await startLlama('small', 512, status);
  t.after(small.stop);
  return { small, policy: createPolicy({ targets: [small.target, large.target], ...options }) };
}

/** Streams a story, and sends `signal` to the small server at its first word. */
function interrupted({ policy, small }, signal) {
  const openers = {
    small: ({ target: { baseURL, apiKey }, options }) =>
      sdks.openai(baseURL).withOptions({ apiKey }).chat.completions.create(story(400), options),
    large: ({ target: { baseURL, apiKey }, options }) =>
      sdks.anthropic(baseURL).withOptions({ apiKey }).messages.create(story(12), options),
  };
  let isSent = false;
  return readChat(policy.stream(openers), ({ type }) => {
    if (type === 'text' && !isSent) isSent = small.signal(signal);
  });
}

test('a server that answers 503 while it loads is passed over, or waited for if it is the only one', async (t) => {
  const { small, policy } = await withSmall(t, {}, 503);
  const ask = async ({ fetch }) => {
    const { data, response } = await chatOf(small.target, fetch).create(request('Say hello.', 8)).withResponse();
    assert.match(data.choices[0].message.content, /\w/);
    return reportOf(response);
  };
  const patient = createPolicy({ targets: [small.target], retry: { attempts: 30 } });
  const [passedOver, waited] = await Promise.all([ask(policy), ask(patient)]);
  assert.deepEqual([trail(passedOver), passedOver.attempts[0].status], [['small overloaded', 'large ok'], 503]);
  assert.deepEqual([waited.outcome, waited.servedBy], ['retried', 'small']);
});

test('a prompt that overflows the context moves to the larger one, with each SDK', async (t) => {
  const { small, policy } = await withSmall(t);
  const long = request(`${'wave '.repeat(560)}\nWhich word was that?`, 4);
  for (const api of [chatOf(small.target, policy.fetch), sdks.anthropic(small.target.baseURL, policy.fetch).messages]) {
    for (const stream of [false, true]) {
      const { data, response } = await api.create({ ...long, stream }).withResponse();
      if (stream) await Array.fromAsync(data);
      const report = await reportOf(response);
      assert.deepEqual(trail(report), ['small context_length', 'large ok']);
    }
  }
});

test('SIGKILL in mid-stream makes the SDK throw, and the next call falls back', async (t) => {
  const { small, policy } = await withSmall(t);
  const chat = chatOf(small.target, policy.fetch);
  const read = async () => {
    for await (const _ of await chat.create(story(400))) small.signal('SIGKILL');
  };
  await assert.rejects(read(), { class: 'incomplete' });
  const { response } = await chat.create(request('Say hello.', 4)).withResponse();
  assert.equal((await reportOf(response)).servedBy, 'large');
});

test('SIGKILL in mid-stream is retracted, and restarted in another format', async (t) => {
  const { text, resets, report } = await interrupted(await withSmall(t, { afterOutput: 'restart' }), 'SIGKILL');
  assert.deepEqual([resets, trail(report)], [1, ['small network', 'small network', 'large ok']]);
  assert.match(text, /\w+ \w+/);
});

test("SIGTERM's silent stall is ended by the idle limit, and restarted", async (t) => {
  // The server either stalls or drops the connection, by a race of its own. Both must recover, and a stall must be seen.
  for (let server = 0; server < 10; server++) {
    const pair = await withSmall(t, { afterOutput: 'restart', idleMs: 8000 });
    const { text, resets, report } = await interrupted(pair, 'SIGTERM');
    assert.deepEqual([resets, report.servedBy], [1, 'large']);
    assert.match(text, /\w+ \w+/);
    if (report.attempts[0].class === 'timeout') return;
  }
  assert.fail('no server stalled');
});
