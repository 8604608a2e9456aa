import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drill, fakeProvider, routeFakes, virtualClock } from 'llm-breakwater/testing';

const FORMATS = {
  'openai-chat': { path: '/v1/chat/completions', end: /\[DONE\]/ },
  'openai-responses': { path: '/v1/responses', end: /response\.completed/ },
  anthropic: { path: '/v1/messages', end: /message_stop/ },
  gemini: { path: '/v1beta/models/m:streamGenerateContent?alt=sse', end: /finishReason/ },
  ollama: { path: '/api/chat', end: /"done":true/ },
};

function ask({ fetch, origin }, { path = FORMATS['openai-chat'].path, stream = false, signal } = {}) {
  return fetch(origin + path, { method: 'POST', body: JSON.stringify({ model: 'm', stream }), signal });
}

async function drain(response) {
  let text = '';
  try {
    for await (const part of response.body) text += Buffer.from(part);
    return { text };
  } catch (error) {
    return { text, error };
  }
}

for (const [format, { path, end }] of Object.entries(FORMATS)) {
  for (const type of ['error_event', 'stall', 'cut', 'quiet_end']) {
    test(`${type} breaks a stream in the ${format} format at each point`, async () => {
      const points = { before_content: 0, after_content: 2, mid_tool_call: 4, before_end: 4, after_end: 4 };
      for (const [at, words] of Object.entries(points)) {
        const clock = virtualClock();
        const fake = fakeProvider({ clock, answerTokens: 4, fault: { type, at } });
        const client = new AbortController();
        clock.setTimeout(() => client.abort(new Error('gave up')), 1000);
        const { text, error } = await clock.run(ask(fake, { path, stream: true, signal: client.signal }).then(drain));

        assert.equal(fake.requests[0].format, format);
        assert.equal(new Set(text.match(/fake-\d/g)).size, words, at);
        assert.equal(end.test(text), at === 'after_end', at);
        assert.equal(/overloaded|busy/i.test(text), type === 'error_event', at);
        assert.equal(error?.message, { stall: 'gave up', cut: 'terminated' }[type], at);
        assert.doesNotMatch(text, /\\?"\}"|Lisbon"/, 'the tool call is never finished');
        assert.equal(fake.stats.open, 0);
      }
    });
  }
}

test('queued faults come first, then the standing fault, which can change', async () => {
  const fake = fakeProvider({ fault: (request) => request.number === 4 && 'server_error' });
  fake.queue(529, null, { type: 'rate_limited', retryAfterMs: 1500 });
  const responses = [];
  for (let call = 0; call < 5; call++) responses.push(await ask(fake));
  assert.deepEqual(
    responses.map(({ status }) => status),
    [529, 200, 429, 500, 200],
  );
  assert.equal(responses[2].headers.get('retry-after'), '2');
  assert.match(await responses[2].text(), /try again in 1\.5s/);
  fake.set({ fault: { type: 'status', status: 502, body: 'Bad gateway' } });
  assert.equal(await (await ask(fake)).text(), 'Bad gateway');
  assert.deepEqual([fake.stats.calls, fake.stats.faulty], [6, 4]);
});

test('a misspelt fault or setting throws', () => {
  assert.throws(() => fakeProvider({ fault: 'overlaoded' }), /unknown fault "overlaoded"/);
  assert.throws(() => fakeProvider().queue({ type: 'cut', at: 'middle' }), /unknown at "middle"/);
  assert.throws(() => fakeProvider({ latency: 5 }), /unknown setting "latency"/);
});

test('tokens arrive on schedule, whole or streamed, and a slow fault stretches it', async () => {
  const clock = virtualClock(0);
  const fake = fakeProvider({ clock, firstTokenMs: 500, tokenMs: () => 10, answerTokens: 11 });
  await clock.run(ask(fake));
  assert.equal(clock.now(), 600);
  await clock.run(ask(fake, { stream: true }).then(drain));
  assert.equal(clock.now(), 1200);
  fake.queue({ type: 'slow', factor: 2, delayMs: 100 });
  await clock.run(ask(fake));
  assert.equal(clock.now(), 2500);
});

test('a client that leaves pays for all of a whole answer, but only for what a stream sent', async () => {
  const clock = virtualClock();
  const fake = fakeProvider({ clock, tokenMs: 10, answerTokens: 100 });
  for (const [stream, billed] of [
    [true, 3],
    [false, 103],
  ]) {
    const client = new AbortController();
    const ended = ask(fake, { stream, signal: client.signal }).then(drain, (error) => ({ error }));
    await clock.advance(25);
    assert.equal(fake.stats.open, 1);
    client.abort('enough');
    assert.equal((await ended).error, 'enough');
    assert.deepEqual([fake.stats.outputTokens, fake.stats.open, clock.pending], [billed, 0, 0]);
  }
});

test('a stall can ping, and cancelling the body ends it', async () => {
  const clock = virtualClock(0);
  const fake = fakeProvider({ clock, fault: { type: 'stall', at: 'before_content', pingMs: 100 } });
  const reader = (await ask(fake, { stream: true })).body.getReader();
  await reader.read();
  assert.equal(Buffer.from((await clock.run(reader.read())).value).toString(), ': keep-alive\n\n');
  const waiting = reader.read();
  await clock.advance(50);
  await reader.cancel();
  assert.deepEqual([(await waiting).done, clock.now(), clock.pending, fake.stats.open], [true, 150, 0, 0]);
});

test('a rate limit is announced and refills, while capacity is hidden', async () => {
  const clock = virtualClock();
  const fake = fakeProvider({ clock, rateLimit: { requests: 2 } });
  assert.equal((await ask(fake)).headers.get('x-ratelimit-remaining-requests'), '1');
  assert.equal((await ask(fake, FORMATS.anthropic)).headers.get('anthropic-ratelimit-requests-remaining'), '0');
  assert.equal((await ask(fake)).headers.get('retry-after'), '30');
  await clock.advance(30_000);
  assert.equal((await ask(fake)).status, 200);

  fake.set({ rateLimit: undefined, capacity: { perSecond: 1 } });
  assert.equal((await ask(fake)).status, 200);
  const refused = await ask(fake);
  assert.deepEqual([refused.status, [...refused.headers.keys()]], [503, ['content-type', 'x-request-id']]);
});

test('only the latest requests are kept', async () => {
  const fake = fakeProvider({ keepRequests: 2 });
  for (let call = 0; call < 5; call++) await ask(fake);
  assert.deepEqual(
    fake.requests.map(({ number }) => number),
    [4, 5],
  );
});

test('routing goes by origin, and refuses any other', async () => {
  const [a, b] = [fakeProvider({ name: 'a' }), fakeProvider({ name: 'b' })];
  const fetch = routeFakes(a, b);
  assert.match(await (await ask({ fetch, origin: b.origin })).text(), /from b\./);
  await assert.rejects(ask({ fetch, origin: 'https://c.test' }), /no fake provider at https:\/\/c\.test/);
});

test('on a socket, a reset and a cut are real, and a client that leaves a hang is noticed', async (t) => {
  const fake = fakeProvider();
  const { origin, close } = await fake.listen();
  t.after(close);
  const client = new AbortController();
  fake.queue('reset', 'cut');
  await assert.rejects(ask({ fetch, origin }), (error) => error.cause.code === 'ECONNRESET');
  assert.equal((await drain(await ask({ fetch, origin }, { stream: true }))).error.message, 'terminated');

  fake.set({ fault: () => client.abort() ?? 'hang' });
  await assert.rejects(ask({ fetch, origin }, { signal: client.signal }), { name: 'AbortError' });
  await t.waitFor(() => assert.equal(fake.stats.open, 0), { timeout: 10_000 });
});

test('a drill blocks one host without calling it, and leaves the rest alone', async () => {
  const [a, b] = [fakeProvider({ name: 'a' }), fakeProvider({ name: 'b' })];
  const fetch = drill({ host: 'A.test', fetch: routeFakes(a, b) });
  await assert.rejects(ask({ fetch, origin: a.origin }), /fetch failed/);
  assert.equal((await ask({ fetch, origin: b.origin })).status, 200);
  assert.equal(a.stats.calls, 0);
});

test('a drill refuses in the words of the provider, and lets through what its function spares', async () => {
  const fake = fakeProvider();
  const fetch = drill({ host: fake.baseURL, fetch: fake.fetch, fault: ({ number }) => number === 1 && 'overloaded' });
  assert.equal((await ask({ ...fake, fetch }, FORMATS.anthropic)).status, 529);
  assert.equal((await ask({ ...fake, fetch }, FORMATS.anthropic)).status, 200);
  assert.equal(fake.requests[0].body.model, 'm');
});

for (const [format, { path }] of Object.entries(FORMATS)) {
  test(`a drill cuts a stream in the ${format} format around its first content, and closes it upstream`, async () => {
    for (const [at, words] of Object.entries({ before_content: null, after_content: ['fake-1'] })) {
      const fake = fakeProvider({ answerTokens: 4 });
      const fetch = drill({ host: fake.origin, fetch: fake.fetch, fault: { type: 'cut', at } });
      const { text, error } = await drain(await ask({ ...fake, fetch }, { path, stream: true }));
      assert.deepEqual([text.match(/fake-\d/g), error.message, fake.stats.open], [words, 'terminated', 0]);
    }
  });
}
