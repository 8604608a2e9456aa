// The consumer's decisions, one delivery at a time. workerd.test.js runs it on a real queue.
import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { queueConsumer } from 'llm-breakwater/workers';
import { fleet } from '../keys/fleet.js';

const down = () => Promise.reject(new Error('down'));
const invocation = { waitUntil() {} };

function setUp(options, settings) {
  const world = fleet({ chain: ['primary'], retry: { attempts: 1, maxWaitMs: 0 }, ...settings });
  const [sent, letters] = [[], []];
  const policy = world.instance();
  const given = {
    policy,
    handle: (_, delivery) => world.ask.run(delivery.policy, { key: delivery.id }),
    queue: { send: async (body, how) => sent.push({ body: structuredClone(body), ...how }) },
    deadLetterQueue: 'dead',
    inbox: { add: async (letter) => letters.push(letter) },
    ...options,
  };
  const consume = queueConsumer(given);

  /** Gives what became of the message: 'ack', or the seconds of a retry. */
  async function deliver({ queue = 'jobs', ...fields } = {}) {
    const fates = [];
    const message = { id: 'm1', timestamp: new Date(), attempts: 1, body: { n: 1 }, ...fields };
    Object.assign(message, { ack: () => fates.push('ack'), retry: ({ delaySeconds }) => fates.push(delaySeconds) });
    await world.clock.run(consume({ queue, messages: [message] }, {}, invocation));
    assert.equal(fates.length, 1);
    return fates[0];
  }
  return { ...world, given, policy, consume, deliver, resent: sent, letters };
}

test('a success is acknowledged, and its redelivery is not billed again', async () => {
  const { deliver, sent, resent, letters } = setUp();
  assert.deepEqual([await deliver(), await deliver({ attempts: 2 })], ['ack', 'ack']);
  assert.deepEqual([sent(), resent, letters], [1, [], []]);
});

test('a failure is retried after retryAfterMs, and the last goes to the inbox with its report', async () => {
  const { deliver, primary, letters } = setUp({}, { retry: { attempts: 1, baseMs: 2500 } });
  primary.set({ fault: 500 });
  for (const attempts of [1, 2, 3]) assert.equal(await deliver({ attempts }), 3);
  assert.equal(await deliver({ attempts: 4 }), 'ack');
  const [{ id, body, reason, class: failure, report }] = letters;
  assert.deepEqual([id, body, reason, failure], ['m1', { n: 1 }, 'exhausted', 'server_error']);
  assert.equal(report.attempts[0].status, 500);
});

test('a fatal request goes straight to the inbox', async () => {
  const { deliver, primary, letters } = setUp({ idOf: ({ n }) => `job ${n}` });
  primary.set({ fault: 400 });
  assert.deepEqual([await deliver(), await deliver({ id: 'm2', body: null })], ['ack', 'ack']);
  assert.deepEqual(
    letters.map(({ id, reason }) => `${id}: ${reason}`),
    ['job 1: fatal', 'm2: fatal'],
  );
});

test('an outage of any length spends no delivery, failed probes included', async () => {
  const { clock, deliver, primary, resent, letters, sent } = setUp({}, { breaker: { failures: 1, openMs: 45_000 } });
  primary.set({ fault: 529 });
  assert.equal(await deliver(), 'ack');
  for (let round = 0; round < 20; round++) {
    assert.equal(resent.at(-1).delaySeconds, 45);
    assert.equal(await deliver({ id: 'early', body: resent.at(-1).body }), 'ack');
    await clock.advance(45_000);
    assert.equal(await deliver({ id: 'due', body: resent.at(-1).body }), 'ack');
  }
  assert.deepEqual([sent(), letters], [21, []]);
  assert.deepEqual(resent.at(-1).body, resent[0].body);
});

test('a stated wait is a pause, cut into pieces that a queue accepts', async () => {
  for (const [retryAfterMs, delaySeconds] of [
    [90_000, 90],
    [20 * 3_600_000, 43_200],
  ]) {
    const { deliver, primary, resent } = setUp();
    primary.set({ fault: { type: 'quota', retryAfterMs } });
    assert.deepEqual([await deliver(), resent[0].delaySeconds], ['ack', delaySeconds]);
  }
});

test('a pause keeps the id, the body and the failures so far', async () => {
  const handle = mock.fn(down);
  const { deliver, policy, resent, letters } = setUp({ handle });
  policy.forceOpen('primary');
  await deliver({ attempts: 4 });
  policy.reset('primary');
  await deliver({ id: 'm2', body: resent[0].body });
  const [[body, { id, failures }]] = handle.mock.calls.map((call) => call.arguments);
  assert.deepEqual([body, id, failures, letters[0].reason], [{ n: 1 }, 'm1', 3, 'exhausted']);
});

test('a call that sent nothing, since the store is down, is a pause', async () => {
  const { deliver, resent } = setUp({}, { store: { get: down, set: down, swap: down } });
  assert.deepEqual([await deliver({ attempts: 4 }), resent.length], ['ack', 1]);
});

test('a message that has waited past maxAgeMs goes to the inbox', async () => {
  const { deliver, policy, letters } = setUp();
  policy.forceOpen('primary');
  await deliver({ timestamp: new Date(Date.now() - 4 * 86_400_000) });
  assert.equal(letters[0].reason, 'expired');
});

test('the handler’s own errors back off, and end in the inbox', async () => {
  const { deliver, letters } = setUp({ handle: down });
  const fates = [];
  for (const attempts of [1, 2, 3, 4]) fates.push(await deliver({ attempts }));
  assert.deepEqual([fates, letters[0].error], [[5, 10, 20, 'ack'], 'Error: down']);
});

test('when the inbox, its hook or the queue fails, the message is kept', async (t) => {
  const logged = t.mock.method(console, 'error', () => {});
  for (const broken of [{ inbox: { add: down } }, { onDeadLetter: down }]) {
    const { deliver, resent } = setUp(broken);
    assert.deepEqual([await deliver({ queue: 'dead' }), resent.length], ['ack', 1]);
    assert.equal(await setUp({ ...broken, queue: { send: down } }).deliver({ queue: 'dead' }), 60);
  }
  assert.equal(logged.mock.callCount(), 6);
});

test('a batch runs six at a time, and one failure does not touch the rest', async () => {
  let [running, most] = [0, 0];
  async function handle(n) {
    most = Math.max(most, ++running);
    await sleep(100);
    running--;
    if (n === 3) throw new Error('bad');
  }
  const { clock, sleep, consume } = setUp({ handle });
  const messages = Array.from({ length: 20 }, (_, body) => {
    return { id: `${body}`, timestamp: new Date(), attempts: 1, body, ack: mock.fn(), retry: mock.fn() };
  });
  await clock.run(consume({ queue: 'jobs', messages }, {}, invocation));
  const having = (fate) => messages.filter((message) => message[fate].mock.callCount() === 1);
  assert.deepEqual([most, having('ack').length, having('retry')], [6, 19, [messages[3]]]);
});

test('a missing, unknown or senseless option throws at once', () => {
  const { given } = setUp();
  const changes = { policy: {}, queue: undefined, deadLetterQueue: undefined, inbox: 1, maxDeliveries: 0, retries: 3 };
  for (const [name, value] of Object.entries(changes)) {
    assert.throws(() => queueConsumer({ ...given, [name]: value }), new RegExp(name));
  }
});
