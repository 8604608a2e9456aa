// Each limit, just below and far above. `limit-case.js` runs each side in a process of its own.
import assert from 'node:assert/strict';
import { createPolicy, reportOf } from 'llm-breakwater';
import { virtualClock } from 'llm-breakwater/testing';
import { post } from '../host/support/requests.js';
import { CHAT_END, chatEvent, rejection, replyOf, trail } from '../host/support/rig.js';

const MIB = 2 ** 20;
const CHUNK = 2 ** 16;
const URL = 'https://primary.test/v1/chat/completions';
const JSON_TYPE = { type: 'application/json' };
const WHOLE = ['{"choices":[{"finish_reason":"stop","message":{"content":"', '"}}]}'];
const EVENT = chatEvent({ content: '|' }).split('|');
const SPENT = '{"error":{"code":"insufficient_quota"}}';

const count = (length, make) => Array.from({ length }, (_, index) => make(index));
const answer = () => replyOf(WHOLE, JSON_TYPE);

/** `head`, then `mib` of `filler` in fresh chunks as a socket would give them, then `tail`. */
function* padded([head, ...tail], mib, filler = 'x') {
  yield head;
  for (let sent = 0; sent + CHUNK <= mib * MIB; sent += CHUNK) yield Buffer.alloc(CHUNK, filler);
  yield* tail;
}

async function sizeOf(response) {
  let size = 0;
  for await (const chunk of response.body) size += chunk.length;
  return size / MIB;
}

/** Calls a primary that gives `reply()`, with a healthy backup behind it. */
async function meet(reply, { stream = false, ...options } = {}) {
  const healthy = () => (stream ? replyOf([EVENT.join('hi'), CHAT_END]) : answer());
  const policy = createPolicy({
    targets: ['primary', 'backup'].map((name) => ({ name, baseURL: `https://${name}.test/v1` })),
    fetch: async (url) => (url === URL ? reply() : healthy()),
    retry: { attempts: 2 },
    ...options,
  });
  const response = await policy.fetch(URL, post({ model: 'm', messages: [], stream }));
  return { mib: await sizeOf(response), trail: trail(await reportOf(response)) };
}

async function assertArrives(mib, meeting, attempts = ['primary ok']) {
  const result = await meeting;
  assert.deepEqual([result.trail, Math.abs(result.mib - mib) < 0.1], [attempts, true]);
}

async function assertFallsBack(meeting) {
  assert.deepEqual((await meeting).trail, ['primary server_error', 'backup ok']);
}

const numbers = (millions) => () =>
  replyOf(padded(['{"choices":[{"finish_reason":"stop"}],"n":[', '0]}'], (millions * 2e6) / MIB, '0,'), JSON_TYPE);

function upload(mib) {
  const fetch = async (_url, { body }) => Response.json(body.length / MIB);
  const body = replyOf(padded([''], mib)).body;
  return createPolicy({ fetch }).fetch('https://primary.test/v1/files', { method: 'POST', body });
}

async function askTwice(mib) {
  const [policy, value] = [createPolicy({ key: 'k' }), 'x'.repeat(mib * MIB)];
  assert.equal((await policy.run(() => value)).value, value);
  return policy.run(() => assert.fail('it was billed again'));
}

function keyedStream(mib) {
  const event = EVENT.join('x'.repeat(CHUNK - EVENT.join('').length));
  const reply = () => replyOf(padded(['', CHAT_END], mib, event));
  return assertArrives(mib, meet(reply, { stream: true, key: 'k' }));
}

/** `calls` at once, on a target that takes a thousand at a time. */
async function crowd(calls) {
  const clock = virtualClock();
  const policy = createPolicy({ clock, targets: [{ name: 'only', maxConcurrent: 1000 }], retry: { maxWaitMs: 2000 } });
  const { promise: gate, resolve: open } = Promise.withResolvers();
  const endings = { primary: 0, unavailable: 0 };
  const note = (ending) => endings[ending]++;
  for (let call = 1; call <= calls; call++) {
    policy
      .run(() => gate)
      .then(
        ({ report }) => note(report.outcome),
        (error) => note(error.class),
      );
    if (call % 1000 === 0) await clock.advance(0);
  }
  const peak = { live: policy.stats().liveCalls, shed: endings.unavailable };
  open();
  await clock.advance(3000);
  assert.deepEqual([endings.primary + endings.unavailable, policy.stats().liveCalls, clock.pending], [calls, 0, 0]);
  return peak;
}

function openScopes(number) {
  const policy = createPolicy({ clock: virtualClock() });
  const scopes = count(number, () => policy.scope({ maxCalls: 1 }));
  return [scopes[0], scopes.at(-1)].map((scope) =>
    scope
      .run(() => 'ran')
      .then(
        ({ value }) => value,
        (error) => error.class,
      ),
  );
}

async function tracked(number, section, request) {
  const policy = createPolicy({ fetch: async () => answer() });
  for (let index = 0; index < number; index++) {
    const { model = 'm', workflow } = request(`name-${index}`);
    assert.ok((await policy.with({ workflow }).fetch(URL, post({ model, messages: [] }))).ok);
  }
  return Object.keys(policy.stats()[section]);
}

/** Gives how many of `keys` spent keys reach the provider when each is used a second time. */
async function forgottenOf(keys) {
  let sent = 0;
  async function fetch() {
    sent++;
    return new Response(SPENT, { status: 429 });
  }
  const policy = createPolicy({ fetch, clock: virtualClock() });
  for (let call = 0; call < 2 * keys; call++) {
    const headers = { authorization: `Bearer ${call % keys}` };
    assert.equal((await policy.fetch(URL, post({ model: 'm', messages: [] }, { headers }))).status, 429);
  }
  return sent - keys;
}

const overloaded = () => new Response(null, { status: 529 });
const named = (number) => count(number, (index) => ({ name: `target-${index}` }));

/** Each side is `[what is tried, the check]`. */
export const LIMITS = {
  'held bytes': {
    below: [
      '31.9 MiB',
      () =>
        assertArrives(
          31.9,
          meet(() => replyOf(padded(WHOLE, 31.9), JSON_TYPE)),
        ),
    ],
    above: ['endless', () => assertFallsBack(meet(() => replyOf(padded(WHOLE, Infinity), JSON_TYPE)))],
  },
  'event size': {
    below: [
      '15.9 MiB',
      () =>
        assertArrives(
          15.9,
          meet(() => replyOf(padded([...EVENT, CHAT_END], 15.9)), { stream: true }),
        ),
    ],
    above: ['endless', () => assertFallsBack(meet(() => replyOf(padded(EVENT, Infinity)), { stream: true }))],
  },
  'error bytes': {
    below: [
      '0.95 MiB',
      () =>
        assertArrives(
          0.95,
          meet(() => replyOf(padded([''], 0.95), { status: 400 })),
          ['primary invalid_request'],
        ),
    ],
    above: [
      'endless',
      () =>
        assertArrives(
          0,
          meet(() => replyOf(padded([''], Infinity), { status: 400 })),
          ['primary invalid_request'],
        ),
    ],
  },
  'JSON values': {
    below: ['3.9 million', async () => assert.deepEqual((await meet(numbers(3.9))).trail, ['primary ok'])],
    above: ['16 million', () => assertFallsBack(meet(numbers(16)))],
  },
  'request body': {
    below: ['63.5 MiB', async () => assert.equal(await (await upload(63.5)).json(), 63.5)],
    above: ['endless', () => assert.rejects(upload(Infinity), /64 MiB/)],
  },
  'stored answer': {
    below: ['7.9 MiB', async () => assert.equal((await askTwice(7.9)).report.outcome, 'replayed')],
    above: ['60 MiB', async () => assert.equal((await rejection(askTwice(60))).class, 'key_conflict')],
  },
  'stream with a key': {
    below: ['5.9 MiB', () => keyedStream(5.9)],
    above: ['1 GiB', () => keyedStream(1024)],
  },
  'live calls': {
    below: ['100,000', async () => assert.deepEqual(await crowd(100_000), { live: 100_000, shed: 0 })],
    above: ['400,000', async () => assert.deepEqual(await crowd(400_000), { live: 100_000, shed: 300_000 })],
  },
  scopes: {
    below: ['100,000', async () => assert.deepEqual(await Promise.all(openScopes(100_000)), ['ran', 'ran'])],
    above: ['400,000', async () => assert.deepEqual(await Promise.all(openScopes(400_000)), ['deadline', 'ran'])],
  },
  targets: {
    below: [
      '64',
      async () => {
        const policy = createPolicy({ targets: named(64), retry: { attempts: 64 } });
        const { report } = await policy.run(({ number }) => (number < 64 ? overloaded() : 'answer'));
        assert.equal(report.servedBy, 'target-63');
      },
    ],
    above: ['10,000', () => assert.throws(() => createPolicy({ targets: named(10_000) }), /at most 64/)],
  },
  attempts: {
    below: [
      '100',
      async () => {
        const clock = virtualClock();
        const policy = createPolicy({
          clock,
          retry: { attempts: 100, budget: 100, capMs: 500 },
          breaker: { failures: 100 },
        });
        assert.equal((await clock.run(rejection(policy.run(overloaded)))).report.attempts.length, 100);
      },
    ],
    above: ['1,000,000', () => assert.throws(() => createPolicy({ retry: { attempts: 1e6 } }), /from 1 to 100/)],
  },
  'other targets': {
    below: ['128', async () => assert.equal((await tracked(128, 'targets', (model) => ({ model }))).length, 128)],
    above: ['20,000', async () => assert.equal((await tracked(20_000, 'targets', (model) => ({ model }))).length, 128)],
  },
  workflows: {
    below: [
      '127',
      async () => assert.equal((await tracked(127, 'workflows', (workflow) => ({ workflow }))).at(-1), 'name-126'),
    ],
    above: [
      '20,000',
      async () =>
        assert.deepEqual((await tracked(20_000, 'workflows', (workflow) => ({ workflow }))).slice(128), ['(other)']),
    ],
  },
  credentials: {
    below: ['4,096', async () => assert.equal(await forgottenOf(4096), 0)],
    above: ['40,000', async () => assert.ok((await forgottenOf(40_000)) >= 40_000 - 4096)],
  },
};
