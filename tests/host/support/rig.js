import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createPolicy, reportOf } from 'llm-breakwater';
import { fakeProvider, routeFakes, virtualClock } from 'llm-breakwater/testing';
import { post, rawRequest, readChat } from './requests.js';

const MODELS = { primary: 'big', backup: 'small' };

/** For `rig`, where a body is read by real I/O (a Blob, a form), which virtual time would not wait for. */
export const ON_REAL_TIME = {
  clock: { now: Date.now, setTimeout, clearTimeout, run: (work) => work },
  retry: { baseMs: 1 },
};

/**
 * A policy over two fakes, `primary` and `backup`, on virtual time.
 * Options of those names add to their targets, and `backup: false` leaves that one out.
 */
export function rig({ primary: first, backup: second, clock = virtualClock(), ...options } = {}) {
  const [primary, backup] = Object.keys(MODELS).map((name) => fakeProvider({ name, clock, answerTokens: 6 }));
  const target = ({ name, origin }, more) => ({ name, baseURL: origin, model: MODELS[name], ...more });
  const targets = [target(primary, first), ...(second === false ? [] : [target(backup, second)])];
  const upstream = routeFakes(primary, backup);
  const events = [];
  const onEvent = (event) => events.push(event);
  const policy = createPolicy({ clock, seed: 1, fetch: upstream, targets, onEvent, ...options });
  const start = clock.now();

  /** One call through `fetch`, read to its end. Fields other than these go into the request's body. */
  async function send({ format = 'openai-chat', init, using = policy, ...fields } = {}) {
    const [url, body] = rawRequest(format, primary.origin, fields);
    return readReply(await using.fetch(url, post(body, init)));
  }

  /** A function for `run` or `stream` that asks the attempt's target. */
  const opener =
    ({ format = 'openai-chat', ...fields } = {}) =>
    ({ target, signal }) => {
      const [url, body] = rawRequest(format, target.baseURL, { model: target.model, ...fields });
      return upstream(url, post(body, { signal }));
    };

  return {
    clock,
    primary,
    backup,
    policy,
    upstream,
    send,
    opener,
    ask: (request) => clock.run(send(request)),
    run: (functions = opener(), more) => clock.run(policy.run(functions, more)),
    chat: (more, functions = opener({ stream: true })) => clock.run(readChat(policy.stream(functions, more))),
    events: (type) => events.filter((event) => type === undefined || event.type === type),
    calls: () => [primary.stats.calls, backup.stats.calls],
    elapsed: () => clock.now() - start,
    async assertNothingLeaks() {
      await clock.advance(300);
      const left = [primary.stats.open, backup.stats.open, policy.stats().liveCalls, clock.pending];
      assert.deepEqual(left, [0, 0, 0, 0], 'open exchanges of each fake, live calls, timers');
    },
  };
}

/** `text` is all that was read, and `error` what the body threw, if it did. */
export async function readReply(response) {
  const reply = { response, status: response.status, text: '' };
  const decoder = new TextDecoder();
  try {
    for await (const chunk of response.body ?? []) reply.text += decoder.decode(chunk, { stream: true });
  } catch (error) {
    reply.error = error;
  }
  return { ...reply, report: await reportOf(response) };
}

/** The attempts of a report, as `['primary overloaded', 'backup ok']`. */
export const trail = ({ attempts }) => attempts.map((attempt) => `${attempt.target} ${attempt.class}`);

export const rejection = (promise) =>
  promise.then(
    () => assert.fail('expected a rejection'),
    (error) => error,
  );

/** A Response whose body is the texts or bytes of an iterable, read on demand. */
export function replyOf(chunks, { type = 'text/event-stream', status = 200 } = {}) {
  const encoder = new TextEncoder();
  const bytes = async function* () {
    for await (const chunk of chunks) yield typeof chunk === 'string' ? encoder.encode(chunk) : chunk;
  };
  return new Response(ReadableStream.from(bytes()), { status, headers: { 'content-type': type } });
}

/** One event of an OpenAI Chat stream. */
export const chatEvent = (delta, finish = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;
export const CHAT_END = `${chatEvent({}, 'stop')}data: [DONE]\n\n`;

/** A fake on a loopback socket, closed with the test. */
export async function listening(t, name, settings, listenOptions) {
  const fake = fakeProvider({ name, answerTokens: 6, ...settings });
  const server = await fake.listen(listenOptions);
  t.after(server.close);
  return { ...fake, ...server };
}

/** A loopback server for what is not a provider's own behaviour. It keeps each request, with its body as bytes. */
export async function serve(t, handle) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: Buffer.concat(await incoming.toArray()) };
    handle(request, response, requests.push(request));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, requests };
}

/** Waits on real time for something that a socket brings about. */
export async function eventually(isTrue, what) {
  for (const end = Date.now() + 20_000; !(await isTrue()); await new Promise((go) => setTimeout(go, 10))) {
    assert.ok(Date.now() < end, `never happened: ${what}`);
  }
}
