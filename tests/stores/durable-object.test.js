import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { storeContract } from 'llm-breakwater/testing';
import { durableObjectStore } from 'llm-breakwater/workers';
import { startWorker } from '../support/worker.js';
import { callIn } from './remote.js';

const persist = await mkdtemp(join(tmpdir(), 'breakwater-store-'));
const start = () =>
  startWorker(new URL('worker.js', import.meta.url), { durableObjects: { STORE: 'InspectedStore' }, persist });
let worker = await start();
after(async () => {
  await worker.close();
  await rm(persist, { recursive: true });
});

const call = (...args) => callIn(worker, args);

async function restart() {
  await worker.close();
  worker = await start();
}

const entry = (value, ttlMs) => ({ value, ttlMs, evict: 'never' });
const onBothShards = (sql) => Promise.all([0, 1].map((shard) => call('sql', shard, sql)));

// This runs first: later sweeps are a minute apart.
test('keys spread over the shards, and an alarm removes expired rows', async (t) => {
  for (let key = 0; key < 8; key++) await call('set', `kept ${key}`, entry('value'));
  await call('set', 'brief', entry('value', 50));
  await t.waitFor(
    async () => {
      const [first, second] = await onBothShards('SELECT key FROM entries');
      assert.ok(first.length > 0 && second.length > 0);
      assert.equal(first.length + second.length, 8);
    },
    { timeout: 20_000 },
  );
});

for (const [index, { name }] of storeContract().entries()) test(name, () => call('check', index));

test('of many requests that claim one key, one wins', async () => {
  const seen = await Promise.all(Array.from({ length: 30 }, (_, n) => call('swap', 'claim', null, entry(`${n}`))));
  assert.equal(seen.filter((held) => held === undefined).length, 1);
});

test('a value of 16 MiB survives a restart, and a larger one is refused', async () => {
  const value = 'é'.repeat(8 * 2 ** 20);
  await call('set', 'large', entry(value, Number.MAX_SAFE_INTEGER));
  await assert.rejects(call('set', 'large', entry(`${value}x`)), /limit of 16 MiB/);
  await restart();
  assert.ok((await call('get', 'large')) === value);
});

test('another shard count or schema version is refused, not read as empty', async () => {
  await assert.rejects(call('getWithShards', 'claim', 1), /shards \(1\) must stay 2/);
  await onBothShards('UPDATE layout SET version = 2');
  await restart();
  await assert.rejects(call('get', 'claim'), /schema is version 2/);
});

test('a missing binding throws at once', () => {
  assert.throws(() => durableObjectStore(undefined), /must be a Durable Object binding/);
});
