import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { fakeProvider } from 'llm-breakwater/testing';
import { launchBrowser, servePage } from '../support/browser.js';
import { startWorker } from '../support/worker.js';
import { times } from './fleet.js';

const INSTANCES = 3;

/** Each gives instances as `{ call(action, input), restart() }`. A restart ends all that is under way. */
const runtimes = {
  async 'workerd processes that share Durable Objects'() {
    const entry = new URL('worker.js', import.meta.url);
    const store = await startWorker(entry, { durableObjects: { STORE: 'BreakwaterStore' } });
    const start = () => startWorker(entry, { bindings: { STORE_ORIGIN: store.origin } });
    const workers = await times(INSTANCES, start);
    const instances = workers.map((_, index) => ({
      call: async (action, input) =>
        (await workers[index].fetch(`/${action}`, { method: 'POST', body: JSON.stringify(input) })).json(),
      async restart() {
        await workers[index].close();
        workers[index] = await start();
      },
    }));
    return { instances, close: () => Promise.all([store, ...workers].map((worker) => worker.close())) };
  },

  async 'Chromium tabs that share IndexedDB'() {
    const [site, browser] = await Promise.all([servePage(new URL('page.js', import.meta.url)), launchBrowser()]);
    const context = await browser.newContext();
    const instances = await times(INSTANCES, async () => {
      const tab = await context.newPage();
      await tab.goto(site.origin);
      const ready = () => tab.waitForFunction(() => globalThis.actions);
      await ready();
      return {
        call: (...args) => tab.evaluate(([action, input]) => actions[action](input), args),
        restart: () => tab.reload().then(ready),
      };
    });
    return { instances, close: () => Promise.all([browser.close(), site.close()]) };
  },
};

for (const [name, open] of Object.entries(runtimes)) {
  describe(name, () => {
    let instances;
    let close;
    before(async () => ({ instances, close } = await open()));
    after(() => close());

    async function setUp(t) {
      const provider = fakeProvider({ name: 'primary', firstTokenMs: 500 });
      const { baseURL, close } = await provider.listen();
      t.after(close);
      const call = (index, action, more) =>
        instances[index % INSTANCES].call(action, { baseURL, key: t.name, ...more });
      /** The first instance is ended while the provider holds its call. */
      async function dieDuring(action) {
        provider.queue('hang');
        call(0, action, { deadlineMs: 4000 }).catch(() => {});
        await t.waitFor(() => assert.equal(provider.stats.calls, 1), { timeout: 30_000 });
        await instances[0].restart();
      }
      return { provider, call, dieDuring };
    }

    test('100 concurrent calls with one key make one upstream call, which is replayed after a restart', async (t) => {
      const { provider, call } = await setUp(t);
      const results = await times(100, (index) => call(index, 'ask'));
      await instances[0].restart();
      results.push(await call(0, 'ask'));
      assert.equal(provider.stats.calls, 1);
      assert.equal(results.filter(({ report }) => report.outcome === 'replayed').length, 100);
      assert.equal(new Set(results.map(({ text }) => text)).size, 1);
    });

    test('100 concurrent callers of once fire it once', async (t) => {
      const { provider, call } = await setUp(t);
      const results = await times(100, (index) => call(index, 'fire'));
      assert.deepEqual([provider.stats.calls, results.filter(({ status }) => status === 'done').length], [1, 1]);
      assert.equal(results.filter(({ status }) => status === 'replayed').length, 99);
    });

    test('a leader that dies frees its followers, and its attempt shows as maybeBilled', async (t) => {
      const { provider, call, dieDuring } = await setUp(t);
      await dieDuring('ask');
      const attempts = (await times(6, (index) => call(index, 'ask'))).flatMap(({ report }) => report.attempts);
      assert.deepEqual(
        attempts.map(({ maybeBilled }) => maybeBilled),
        [true, false],
      );
      assert.equal(provider.stats.calls, 2);
    });

    test('an effect whose instance dies is unknown until it is settled', async (t) => {
      const { provider, call, dieDuring } = await setUp(t);
      await dieDuring('fire');
      for (const { status } of await times(3, (index) => call(index, 'fire'))) assert.equal(status, 'unknown');
      await call(1, 'settle', { value: 'checked' });
      assert.deepEqual(await call(2, 'fire'), { status: 'replayed', value: 'checked' });
      assert.equal(provider.stats.calls, 1);
    });
  });
}
