import assert from 'node:assert/strict';
import { test } from 'node:test';
import { build } from 'esbuild';
import { createPolicy, PolicyError } from 'llm-breakwater';
import { fetchEvents } from 'llm-breakwater/browser';
import { fakeProvider, virtualClock } from 'llm-breakwater/testing';
import { relay } from 'llm-breakwater/workers';

const ADDRESS = 'https://app.test/chat';
const SSE = { headers: { 'content-type': 'text/event-stream' } };

/** A relay in front of two fakes, reached in process. */
function rig({ a: first, b: second, relayOptions, ...options } = {}) {
  const clock = virtualClock();
  const fakes = {
    a: fakeProvider({ name: 'a', clock, answerTokens: 6, ...first }),
    b: fakeProvider({ name: 'b', clock, answerTokens: 6, ...second }),
  };
  const policy = createPolicy({ clock, seed: 1, targets: [{ name: 'a' }, { name: 'b' }], ...options });
  const budgets = [];
  const open = (given) =>
    given.stream(({ target, signal, remainingMs }) => {
      budgets.push(remainingMs);
      const { fetch, baseURL } = fakes[target.name];
      return fetch(`${baseURL}/messages`, { method: 'POST', body: '{"model":"m","stream":true}', signal });
    });
  const fetch = async (url, init) => relay(new Request(url, init), policy, open, relayOptions);
  const read = (init) => clock.run(Array.fromAsync(fetchEvents(ADDRESS, { fetch, ...init })));
  return { ...fakes, clock, policy, open, fetch, read, budgets };
}

const textOf = (events) => events.map(({ text }) => text ?? '').join('');
const replying = (body, init = SSE) =>
  Array.fromAsync(fetchEvents(ADDRESS, { fetch: async () => new Response(body, init) }));

test('the page gets the events that policy.stream gives, a restart included', async () => {
  const settings = {
    afterOutput: 'restart',
    a: { fault: 'cut' },
    b: { answer: 'Olá 🌊\n\ndata: {"type":"end"}\r\n\u2028fim' },
  };
  const direct = rig(settings);
  const expected = await direct.clock.run(Array.fromAsync(direct.open(direct.policy)));
  const comparable = (events) => JSON.parse(JSON.stringify(events, (name, value) => (name === 'untilMs' ? 0 : value)));
  const events = await rig(settings).read();
  assert.deepEqual(comparable(events), comparable(expected));
  assert.equal(textOf(events.slice(events.findLastIndex(({ type }) => type === 'reset'))), settings.b.answer);
});

test("a wait is told by the page's clock, however wrong the server's is", async () => {
  const { a, read } = rig({ chain: ['a'] });
  a.queue({ type: 'rate_limited', retryAfterMs: 20_000 });
  const before = Date.now();
  const { untilMs, reason } = (await read()).find(({ type }) => type === 'wait');
  assert.equal(reason, 'retry_after');
  assert.ok(untilMs >= before + 20_000 && untilMs <= Date.now() + 25_000);
});

test('a failure arrives as the same PolicyError, and its cause stays on the server', async () => {
  const told = [];
  const fault = { type: 'rate_limited', retryAfterMs: 600_000 };
  const { read } = rig({ a: { fault }, b: { fault }, relayOptions: { onError: (error) => told.push(error) } });
  const error = await read().catch((thrown) => thrown);
  assert.ok(error instanceof PolicyError);
  const essentials = ({ message, class: kind, retryAfterMs, report }) =>
    JSON.stringify([message, kind, retryAfterMs, report]);
  assert.deepEqual([essentials(error)], told.map(essentials));
  assert.deepEqual([error.cause, told[0].cause.status], [undefined, 429]);
});

test('a bug on the server is logged there, and its words do not reach the page', async (t) => {
  const logged = t.mock.method(console, 'error', () => {});
  const bug = new Error('password=hunter2');
  const body = await relay(new Request(ADDRESS), createPolicy(), () => {
    throw bug;
  }).text();
  assert.doesNotMatch(body, /hunter2/);
  await assert.rejects(replying(body), { class: 'unknown' });
  assert.deepEqual(logged.mock.calls[0].arguments, [bug]);
});

test('a relay cut at any byte before its end is an error, and chunks and line ends make no difference', async () => {
  const { fetch, clock } = rig({ a: { answer: 'Olá 🌊' } });
  const text = await clock.run(fetch(ADDRESS).then((response) => response.text()));
  const bytes = Buffer.from(text);
  for (let length = 0; length < bytes.length - 1; length++)
    await assert.rejects(replying(bytes.subarray(0, length)), { name: 'PolicyError', class: 'incomplete' });
  const oneByOne = ReadableStream.from(
    Array.from(Buffer.from(text.replaceAll('\n', '\r\n')), (byte) => Uint8Array.of(byte)),
  );
  assert.equal(textOf(await replying(oneByOne)), 'Olá 🌊');
});

test('a reply that is no relay is an error that keeps its status and body', async () => {
  await assert.rejects(
    replying('Sign in', { status: 401 }),
    (error) => error.class === 'invalid_request' && error.cause.body === 'Sign in',
  );
  await assert.rejects(replying('', { status: 502 }), { class: 'unavailable', message: /status 502/ });
  await assert.rejects(replying('<html>', {}), /not a stream of events/);
  await assert.rejects(replying('data: {"ty\n\n'), { class: 'incomplete' });
  const fetch = () => Promise.reject(new TypeError('Load failed'));
  await assert.rejects(fetchEvents(ADDRESS, { fetch }).next(), { class: 'network' });
});

test("the client's deadline arrives less the margin, and cannot lengthen the server's", async () => {
  const { read, budgets } = rig({ deadlineMs: 60_000 });
  for (const deadlineMs of [30_000, 900_000, undefined]) await read({ deadlineMs });
  assert.deepEqual(budgets, [29_500, 60_000, 60_000]);
});

test("the last resort reaches the client before the client's deadline", async () => {
  const { read, clock } = rig({ a: { fault: 'hang' }, b: { fault: 'hang' }, lastResort: () => 'Sorry.' });
  const began = clock.now();
  assert.equal(textOf(await read({ deadlineMs: 30_000 })), 'Sorry.');
  assert.ok(clock.now() - began <= 29_500);
});

for (const [when, earlierCalls] of [
  ['on a cold start', 0],
  ['later on', 10],
]) {
  test(`one client's short deadlines do not open a healthy target's breaker for all, ${when}`, async () => {
    const { fetch, clock, policy } = rig({ a: { firstTokenMs: 800 }, b: { firstTokenMs: 800 } });
    const ask = (query) => clock.run(fetch(ADDRESS + query).then((response) => response.text()));
    for (let count = 0; count < earlierCalls; count++) await ask('');
    for (let count = 0; count < 20; count++) {
      await ask('?breakwater-deadline-ms=200');
      assert.equal(policy.stats().targets.a.breaker, 'closed');
    }
  });
}

test('a senseless deadline or option is refused before anything is sent', async () => {
  const { fetch, a, policy, open } = rig();
  for (const value of ['soon', '', '0', '-5', '1e99', 'NaN'])
    assert.equal((await fetch(`${ADDRESS}?breakwater-deadline-ms=${value}`)).status, 400, value);
  assert.throws(() => fetchEvents(ADDRESS, { deadlineMs: '5s' }), /deadlineMs must be a number/);
  assert.throws(() => relay(new Request(ADDRESS), policy, open, { margin: 1 }), /no option "margin"/);
  assert.equal(a.stats.calls, 0);
});

test('leaving, while an event is awaited or between two, and aborting, each close the upstream call', async () => {
  const reason = new Error('stop');
  const ways = [
    (events) => events.return(),
    async (events) =>
      assert.deepEqual((await Promise.all([events.next(), events.return()])).map(({ done }) => done).at(-1), true),
    (events, controller) => {
      controller.abort(reason);
      return assert.rejects(events.next(), (error) => error === reason);
    },
  ];
  for (const leave of ways) {
    const { fetch, clock, a, b } = rig({ a: { fault: 'stall' } });
    const controller = new AbortController();
    const events = fetchEvents(ADDRESS, { fetch, signal: controller.signal });
    while ((await events.next()).value.text?.trim() !== 'a-3');
    await leave(events, controller);
    await clock.advance(0);
    assert.deepEqual([a.stats.open, b.stats.calls, clock.pending], [0, 0, 0]);
  }
});

test('a thinking model is covered by heartbeats', async () => {
  const { fetch, clock } = rig({ a: { firstTokenMs: 50_000 } });
  const text = await clock.run(fetch(ADDRESS).then((response) => response.text()));
  assert.ok(text.startsWith(`${':\n\n'.repeat(4)}data:`));
});

test('a relay that falls silent, or outlasts the deadline, is an error', async (t) => {
  const server = await fakeProvider({ fault: 'hang' }).listen();
  t.after(server.close);
  const first = (init) => fetchEvents(`${server.baseURL}/messages`, { method: 'POST', body: '{}', ...init }).next();
  await assert.rejects(first({ idleMs: 50 }), { class: 'network', message: /silent for 50 ms/ });
  await assert.rejects(first({ deadlineMs: 50 }), { class: 'deadline' });
});

for (const entry of ['browser', 'slim']) {
  test(`a page that only reads a relay gets no wasm from /${entry}`, async () => {
    const stdin = {
      contents: `export { fetchEvents } from 'llm-breakwater/${entry}'`,
      resolveDir: import.meta.dirname,
    };
    const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', minify: true, write: false });
    assert.doesNotMatch(outputFiles[0].text, /WebAssembly|\.wasm/);
    assert.ok(outputFiles[0].text.length < 5000, `${outputFiles[0].text.length} bytes`);
  });
}
