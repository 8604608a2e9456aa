import assert from 'node:assert/strict';
import { test } from 'node:test';
import { memoryStore } from 'llm-breakwater';
import { storeContract, virtualClock } from 'llm-breakwater/testing';

const clock = virtualClock();
const shared = memoryStore({ clock });
for (const { name, run } of storeContract(() => shared, { wait: clock.advance })) test(name, run);

const read = (store, keys) => Promise.all([...keys].map((key) => store.get(key)));

test('the contract catches a swap that is not atomic', async () => {
  const store = memoryStore();
  async function swap(key, expected, next) {
    const held = await store.get(key);
    if (held === expected) await store.set(key, next);
    return held;
  }
  const race = storeContract(() => ({ ...store, swap })).find(({ name }) => name.includes('at once'));
  await assert.rejects(race.run(), /lost to the winner gave 0/);
});

test('a full store drops what may be evicted, oldest first, then refuses', async () => {
  const store = memoryStore({ maxEntries: 3 });
  const set = (key, evict) => store.set(key, { value: key, evict });
  await Promise.all([set('c', 'first'), set('a', 'first'), set('b', 'first'), set('d', 'never')]);
  assert.deepEqual(await read(store, 'abcd'), ['a', 'b', undefined, 'd']);
  await set('e', 'never');
  assert.deepEqual(await read(store, 'ab'), [undefined, 'b']);
  await set('f', 'never');
  await assert.rejects(set('g', 'first'), /must not be evicted.*maxEntries \(3\)/);
  assert.equal(await store.swap('d', 'd', { value: 'settled', evict: 'first' }), 'd');
  assert.deepEqual(await read(store, 'defg'), ['settled', 'e', 'f', undefined]);
});

test('a write that cannot fit changes nothing', async () => {
  const store = memoryStore({ maxBytes: 100 });
  await store.set('a', { value: 'a'.repeat(29), evict: 'never' });
  await store.set('b', { value: 'b', evict: 'first' });
  await assert.rejects(store.set('b', { value: 'b'.repeat(29), evict: 'first' }), /must not be evicted/);
  await assert.rejects(store.set('a', { value: 'a'.repeat(50), evict: 'never' }), /exceeds the store's maxBytes/);
  assert.deepEqual(await read(store, 'ab'), ['a'.repeat(29), 'b']);
});

test('under random writes it holds just what a plain list would', async () => {
  let seed = 7;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  let now = 0;
  let list = [];
  const store = memoryStore({ maxEntries: 12, clock: { now: () => now } });
  const keys = 'abcdefghijklmnopqrstuvwxyz';
  for (let step = 0; step < 3000; step++) {
    now += random(3);
    const key = keys[random(26)];
    const entry = { value: `${step}`, ttlMs: 1 + random(60), evict: ['first', 'never'][random(2)] };
    list = list.filter((held) => held.expiresAt > now && held.key !== key);
    const victim = list.find(({ evict }) => evict === 'first');
    if (list.length === 12) list = list.filter((held) => held !== victim);
    if (list.length === 12) await assert.rejects(store.set(key, entry));
    else list.push({ key, ...entry, expiresAt: now + entry.ttlMs }) && (await store.set(key, entry));
    const expected = [...keys].map((each) => list.find((held) => held.key === each)?.value);
    assert.deepEqual(await read(store, keys), expected);
  }
});

test('a senseless or unknown option throws, naming it', () => {
  assert.throws(() => memoryStore({ maxEntries: 0 }), /maxEntries \(0\)/);
  assert.throws(() => memoryStore({ maxSize: 5 }), /no option maxSize/);
});
