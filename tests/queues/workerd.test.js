import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fakeProvider } from 'llm-breakwater/testing';
import { callIn } from '../stores/remote.js';
import { startWorker } from '../support/worker.js';

const provider = fakeProvider({ name: 'primary' });
const server = await provider.listen();
const persist = await mkdtemp(join(tmpdir(), 'breakwater-queue-'));
const start = () =>
  startWorker(new URL('worker.js', import.meta.url), {
    persist,
    bindings: { PROVIDER: server.baseURL },
    durableObjects: { INBOX: 'InspectedInbox' },
    queueProducers: { JOBS: 'jobs' },
    queueConsumers: {
      jobs: { maxBatchTimeout: 0, maxRetries: 1, deadLetterQueue: 'dead' },
      dead: { maxBatchTimeout: 0 },
    },
  });
let worker = await start();
after(async () => {
  await Promise.all([worker.close(), server.close()]);
  await rm(persist, { recursive: true });
});

const call = (...args) => callIn(worker, args);
const until = (t, condition) => t.waitFor(condition, { interval: 100, timeout: 60_000 });
const letter = (id) => ({ id, body: { text: '\0\ud800é' }, reason: 'fatal', sentAt: 1, failedAt: 2 });

async function onlyLetter(t) {
  await until(t, async () => assert.equal((await call('list')).total, 1));
  return (await call('list')).letters[0];
}

test('messages outlast an outage of more deliveries than the queue allows, with their bodies whole', async (t) => {
  provider.set({ fault: 529 });
  await Promise.all([call('send', 'text'), call('sendBytes')]);
  await until(t, async () => assert.ok((await call('state')).deliveries >= 8));
  provider.set({ fault: undefined });
  await until(t, async () => assert.deepEqual((await call('state')).done.sort(), ['bytes 1,2', 'text']));
  assert.equal((await call('list')).total, 0);
});

test('a fatal request is in the inbox with its report, and a replay finishes it', async (t) => {
  provider.queue(400);
  await call('send', 'fatal');
  const { id, reason, report } = await onlyLetter(t);
  assert.deepEqual([reason, report.attempts[0].class], ['fatal', 'invalid_request']);
  assert.deepEqual([await call('replay', id), await call('replay', id)], [true, false]);
  await until(t, async () => assert.ok((await call('state')).done.includes('fatal')));
});

test('a message whose consumer keeps dying reaches the inbox by the dead-letter queue', async (t) => {
  await call('send', 'crash');
  const { id, body, reason } = await onlyLetter(t);
  assert.deepEqual([body, reason], ['crash', 'undelivered']);
  assert.deepEqual([await call('dismiss', id), await call('dismiss', id)], [true, false]);
});

test('a replay loses no letter, if the queue is down or the message fails again at once', async () => {
  await call('add', letter('a'));
  await assert.rejects(call('replayIntoOutage', 'a'), /queue down/);
  assert.equal(await call('replayAndFail', 'a'), true);
  assert.deepEqual(await call('get', 'a'), letter('a'));
});

test('a body that JSON would mangle is refused by the inbox', async () => {
  await assert.rejects(call('addBytes'), /keeps only JSON/);
});

test('letters outlive a restart, one for each id, and are listed in pages', async () => {
  for (const id of ['b', 'a', 'c']) await call('add', letter(id));
  await worker.close();
  worker = await start();
  const { next, ...page } = await call('list', { limit: 2 });
  assert.deepEqual(page, { letters: [letter('b'), letter('a')], total: 3 });
  assert.deepEqual(await call('list', { after: next, limit: 2 }), { letters: [letter('c')], total: 3 });
  await assert.rejects(call('list', { limit: 101 }), /limit \(101\)/);
});

test('a frozen version 1 letter is read, and a later version is refused', async () => {
  const frozen = '{"id":"old","body":[1],"reason":"expired","sentAt":1,"failedAt":2}';
  await call('sql', `INSERT INTO letters (id, version, letter) VALUES ('old', 1, '${frozen}'), ('new', 2, '{}')`);
  assert.deepEqual(await call('get', 'old'), JSON.parse(frozen));
  await assert.rejects(call('get', 'new'), /version 2/);
});

test('a frozen version 1 paused message is handled', async (t) => {
  await call('send', { llmBreakwater: 1, job: { id: 'm1', sentAt: 1, failures: 0, body: 'paused' } });
  await until(t, async () => assert.ok((await call('state')).done.includes('paused')));
});
