import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { storeContract } from 'llm-breakwater/testing';
import { launchBrowser, servePage } from '../support/browser.js';

const site = await servePage(new URL('page.js', import.meta.url));
const browser = await launchBrowser();
after(() => Promise.all([browser.close(), site.close()]));
const context = await browser.newContext();
const tabs = [await context.newPage(), await context.newPage()];
for (const each of tabs) await each.goto(site.origin);
const [tab] = tabs;

for (const [index, { name }] of storeContract().entries()) {
  test(name, () => tab.evaluate((index) => storeContract(() => indexedDbStore())[index].run(), index));
}

test('two tabs that count on one key lose no step, and the count outlives a reload', async () => {
  async function countTo50() {
    let held;
    for (let steps = 0; steps < 50; ) {
      const expected = held;
      held = await store.swap('count', expected, { value: String(Number(expected ?? 0) + 1), evict: 'never' });
      if (held === expected) steps++;
    }
  }
  await Promise.all(tabs.map((each) => each.evaluate(countTo50)));
  await tab.reload();
  assert.equal(await tab.evaluate(() => store.get('count')), '100');
});

test('a write clears expired entries from the database', async () => {
  const keys = await tab.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)));
    const swept = indexedDbStore('swept');
    await swept.set('brief', { value: '', ttlMs: 20, evict: 'never' });
    await new Promise((resolve) => setTimeout(resolve, 50));
    await swept.set('kept', { value: '', evict: 'first' });
    const database = await result(indexedDB.open('swept'));
    return result(database.transaction('entries').objectStore('entries').getAllKeys());
  });
  assert.deepEqual(keys, ['kept']);
});

test('the store lets another tab delete the database, and then works again', async () => {
  await tab.evaluate(() => store.set('key', { value: 'old', evict: 'never' }));
  await tabs[1].evaluate(
    () =>
      new Promise((resolve) => indexedDB.deleteDatabase('llm-breakwater').addEventListener('success', () => resolve())),
  );
  assert.equal(await tab.evaluate(() => store.swap('key', undefined, { value: 'new', evict: 'never' })), undefined);
  assert.equal(await tab.evaluate(() => store.get('key')), 'new');
});
