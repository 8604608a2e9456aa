import assert from 'node:assert/strict';
import { test } from 'node:test';
import { classify } from 'llm-breakwater';
import { askSdk, clients, sdks } from './support/clients.js';
import { FORMATS, messages, post, rawRequest } from './support/requests.js';
import { listening, rejection, rig } from './support/rig.js';

const REFUSALS = 'overloaded rate_limited quota context_length invalid_request auth model_not_found server_error'.split(
  ' ',
);
const options = { maxRetries: 0 };

for (const format of FORMATS) {
  test(`${format}: a refusal has the same class as a reply, as an SDK's error and inside a stream`, async () => {
    const { primary } = rig();
    const { origin, fetch } = primary;
    const [url, body] = rawRequest(format, origin, { stream: true });
    const classOfReply = async () => {
      const response = await fetch(url, post(body));
      return classify({ status: response.status, headers: response.headers, body: await response.text() }).class;
    };
    for (const kind of REFUSALS) {
      primary.set({ fault: kind });
      const seen = [await classOfReply(), classify(await rejection(askSdk(format, { origin, fetch, options }))).class];
      primary.set({ fault: { type: 'error_event', error: kind } });
      // Ollama's errors in a stream are bare words with no type or status.
      if (format !== 'ollama') seen.push(await classOfReply());
      assert.deepEqual(
        seen,
        seen.map(() => kind),
      );
    }
  });

  test(`${format}: what the SDK throws for a refused, reset or cut connection is network`, async (t) => {
    const fake = await listening(t, 'fake');
    const thrown = async (stream) =>
      classify(await rejection(askSdk(format, { origin: fake.origin, stream, options })));
    fake.queue('reset', 'cut', 'cut');
    const verdicts = [await thrown(false), await thrown(false), await thrown(true)];
    await fake.close();
    assert.deepEqual([...verdicts, await thrown(false)], Array(4).fill({ class: 'network' }));
  });

  test(`${format}: what the SDK throws for the caller's abort is cancelled`, async (t) => {
    const caller = new AbortController();
    const { origin } = await listening(t, 'fake', { fault: () => caller.abort() ?? 'hang' });
    const error = await rejection(clients[format].ask({ origin, model: 'm', options: { signal: caller.signal } }));
    assert.equal(classify(error).class, 'cancelled');
  });

  test(`${format}: a whole stream is ok only if it has its end`, async () => {
    const { primary } = rig();
    const [url, request] = rawRequest(format, primary.origin, { stream: true });
    primary.queue(null, 'quiet_end');
    for (const expected of ['ok', 'server_error']) {
      const body = await (await primary.fetch(url, post(request))).text();
      assert.equal(classify({ status: 200, body }).class, expected);
    }
  });
}

for (const format of ['openai-chat', 'anthropic', 'gemini']) {
  test(`${format}: the stated wait is read from the SDK's error`, async () => {
    const { origin, fetch, queue } = rig().primary;
    queue({ type: 'rate_limited', retryAfterMs: 7000 });
    const error = await rejection(askSdk(format, { origin, fetch, options }));
    assert.deepEqual(classify(error), { class: 'rate_limited', retryAfterMs: 7000 });
  });
}

test("an SDK's own timeout, and a timeout signal, are timeout", async (t) => {
  const { origin } = await listening(t, 'fake', { fault: 'hang' });
  const [body, brief] = [
    { model: 'm', messages, max_tokens: 1 },
    { ...options, timeout: 20 },
  ];
  const calls = [
    sdks.openai(origin).chat.completions.create(body, brief),
    sdks.anthropic(origin).messages.create(body, brief),
    fetch(origin, { signal: AbortSignal.timeout(20) }),
  ];
  for (const error of await Promise.all(calls.map(rejection))) assert.equal(classify(error).class, 'timeout');
});

test('a wait is read in each form, from headers in any form and letter case', () => {
  const now = Date.UTC(2030, 0);
  for (const headers of [
    { 'Retry-After': ' 3 ' },
    [['retry-after-ms', '3000']],
    new Headers({ 'retry-after': new Date(now + 3000).toUTCString() }),
    new Map([['RETRY-AFTER', 3]]),
  ]) {
    assert.deepEqual(classify({ status: 429, headers, now }), { class: 'rate_limited', retryAfterMs: 3000 });
  }
});

test('a senseless wait is no wait', () => {
  for (const value of ['', 'soon', '-5', 'NaN']) {
    assert.ok(!classify({ status: 429, headers: { 'retry-after': value } }).retryAfterMs, value);
  }
});

test('anything at all can be classified', () => {
  const cyclic = new Error('odd');
  cyclic.cause = cyclic;
  const hostile = {
    get message() {
      throw new Error('no');
    },
  };
  for (const thrown of [undefined, null, 1, 'odd', Symbol('odd'), {}, Object.create(null), cyclic, hostile]) {
    assert.deepEqual(classify(thrown), { class: 'unknown' });
  }
});

test('a Response in place of its text is named as the mistake', () => {
  assert.throws(() => classify(new Response('x')), /response\.text\(\)/);
});
