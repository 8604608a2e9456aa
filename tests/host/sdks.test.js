// The real SDKs on loopback, with their own retries left on.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { createPolicy, reportOf } from 'llm-breakwater';
import OpenAI, { toFile } from 'openai';
import { askSdk, clients, sdks } from './support/clients.js';
import { answerOf, FORMATS, messages, readChat } from './support/requests.js';
import { eventually, listening, rejection, trail } from './support/rig.js';

async function pair(t, fault, options) {
  const [primary, backup] = [await listening(t, 'primary', { fault }), await listening(t, 'backup')];
  const targets = [
    { name: 'primary', baseURL: primary.origin, model: 'big' },
    { name: 'backup', baseURL: backup.origin, model: 'small', apiKey: 'backup-key' },
  ];
  const policy = createPolicy({ targets, retry: { attempts: 3, baseMs: 1 }, ...options });
  const ask = (format, stream, more) =>
    askSdk(format, { origin: primary.origin, fetch: policy.fetch, stream, ...more });
  return { primary, backup, policy, ask, calls: () => [primary.stats.calls, backup.stats.calls] };
}

for (const format of FORMATS) {
  for (const stream of [false, true]) {
    describe(`${format}, ${stream ? 'streamed' : 'whole'}`, () => {
      test('a healthy call is sent once', async (t) => {
        const { ask, calls } = await pair(t);
        assert.deepEqual([await ask(format, stream), calls()], [answerOf('primary'), [1, 0]]);
      });

      test('the backup answers, whichever way the primary fails', async (t) => {
        const inBody = ['cut', 'quiet_end', 'error_event'].map((type) =>
          stream ? { type, at: 'before_content' } : type,
        );
        for (const fault of ['overloaded', 'server_error', 'rate_limited', 'quota', 'reset', ...inBody]) {
          const { ask, backup } = await pair(t, fault);
          assert.equal(await ask(format, stream), answerOf('backup'), JSON.stringify(fault));
          assert.equal(backup.requests[0].model, 'small');
        }
      });

      test('upstream calls never exceed retry.attempts', async (t) => {
        for (const fault of [529, 'reset', { type: 'error_event', at: 'before_content' }]) {
          const { ask, primary, backup } = await pair(t, fault);
          backup.set({ fault });
          await assert.rejects(ask(format, stream), ({ status }) => status >= 500);
          assert.equal(primary.stats.calls + backup.stats.calls, 3);
        }
      });

      test("a bad request is sent once, and the SDK throws the provider's own words", async (t) => {
        const { ask, calls } = await pair(t, 'invalid_request');
        const [ours, plain] = [await rejection(ask(format, stream)), await rejection(ask(format, stream, { fetch }))];
        assert.deepEqual([ours.constructor, ours.status, ours.message], [plain.constructor, 400, plain.message]);
        assert.deepEqual(calls(), [2, 0]);
      });

      test('a cancel closes the connection, and nothing more is sent', async (t) => {
        const { ask, primary, calls } = await pair(t, 'hang');
        const caller = new AbortController();
        const failure = rejection(ask(format, stream, { options: { signal: caller.signal } }));
        await eventually(() => primary.stats.open === 1, 'the request arrives');
        caller.abort();
        assert.match((await failure).message, /abort/i);
        await eventually(() => primary.stats.open === 0, 'the connection closes');
        assert.deepEqual(calls(), [1, 0]);
      });
    });
  }

  for (const [what, faults] of Object.entries({
    'what the SDK throws': ['overloaded', 'rate_limited', 'quota', 'reset', 'cut'],
    'an error that the SDK returns as an answer': ['error_event'],
    // The Ollama client here is the caller's own code, whose SyntaxError counts as its bug.
    ...(format !== 'ollama' && { 'a body that the SDK cannot parse': ['quiet_end'] }),
  })) {
    test(`${format}: run moves on from ${what}`, async (t) => {
      const { ask, text } = clients[format];
      for (const fault of faults) {
        const { policy } = await pair(t, fault);
        const { value } = await policy.run(({ target, options }) =>
          ask({ origin: target.baseURL, model: 'm', stream: false, options }),
        );
        assert.equal(text(value), answerOf('backup'), fault);
      }
    });
  }
}

test('the report and the headers name who answered, and the text does not', async (t) => {
  const { policy, primary } = await pair(t, 529);
  const request = sdks.openai(primary.origin, policy.fetch).chat.completions.create({ model: 'big', messages });
  const { data, response } = await request.withResponse();
  const disclosed = ['served-by', 'outcome', 'degraded'].map((name) => response.headers.get(`breakwater-${name}`));
  assert.deepEqual(disclosed, ['backup', 'fallback', 'true']);
  assert.deepEqual(trail(await reportOf(response)), ['primary overloaded', 'backup ok']);
  assert.equal(data.choices[0].message.content, answerOf('backup'));
});

test("an SDK's error has its usual type, and leads to the report", async (t) => {
  for (const [format, Sdk] of [
    ['openai-chat', OpenAI],
    ['anthropic', Anthropic],
  ]) {
    const { ask } = await pair(t, 'auth');
    const error = await rejection(ask(format, false));
    assert.ok(error instanceof Sdk.AuthenticationError);
    assert.deepEqual(trail(await reportOf(error)), ['primary auth']);
  }
});

test("Google's interactions, which ignores x-should-retry, does not retry on top", async (t) => {
  const { policy, primary } = await pair(t, 503);
  await assert.rejects(sdks.google(primary.origin, policy.fetch).interactions.create({ model: 'big', input: 'hi' }));
  assert.equal(primary.stats.calls, 3);
});

test("an SDK's upload arrives whole, once", async (t) => {
  const { policy, primary, calls } = await pair(t);
  const file = await toFile(Buffer.from('line one\nline two'), 'batch.jsonl');
  await sdks.openai(primary.origin, policy.fetch).files.create({ file, purpose: 'batch' });
  assert.match(primary.requests[0].text, /line one\nline two/);
  assert.deepEqual(calls(), [1, 0]);
});

for (const [name, open] of Object.entries({
  'chat.completions.stream': (origin, options) =>
    sdks.openai(origin).chat.completions.stream({ model: 'm', messages }, options),
  'responses.stream': (origin, options) => sdks.openai(origin).responses.stream({ model: 'm', input: 'hi' }, options),
  'messages.stream': (origin, options) =>
    sdks.anthropic(origin).messages.stream({ model: 'm', messages, max_tokens: 9 }, options),
})) {
  test(`stream takes the SDK's ${name} helper`, async (t) => {
    for (const fault of [
      529,
      'reset',
      'cut',
      'quiet_end',
      'error_event',
      { type: 'quiet_end', at: 'before_content' },
    ]) {
      const { policy } = await pair(t, fault, { afterOutput: 'restart' });
      const { text, error } = await readChat(policy.stream(({ target, options }) => open(target.baseURL, options)));
      assert.deepEqual([fault, text, error && `${error}: ${error.cause}`], [fault, answerOf('backup'), undefined]);
    }
  });
}

test('a refused connection is certain, so even a request that acts moves on', async (t) => {
  const { policy, primary } = await pair(t);
  await primary.close();
  const { responses } = sdks.openai(primary.origin, policy.fetch);
  const { output_text } = await responses.create({ model: 'big', input: 'go', tools: [{ type: 'mcp' }] });
  assert.equal(output_text, answerOf('backup'));
});

for (const format of FORMATS) {
  test(`${format}: a policy's signal that aborts in mid-stream makes the SDK throw`, async (t) => {
    const shutdown = new AbortController();
    const { policy, primary } = await pair(t, 'stall', { signal: shutdown.signal });
    const events = await clients[format].ask({
      origin: primary.origin,
      fetch: policy.fetch,
      model: 'big',
      stream: true,
    });
    await assert.rejects(async () => {
      for await (const _ of events) shutdown.abort();
    });
  });
}
