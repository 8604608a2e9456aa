import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fakeProvider } from 'llm-breakwater/testing';
import { launchBrowser, servePage } from '../support/browser.js';
import { startWorker } from '../support/worker.js';

const entry = new URL('everywhere.js', import.meta.url);
const onSchedule = Array.from({ length: 40 }, (_, call) => (call + 1) * 200);

test('the fake keeps exact virtual time in workerd', async (t) => {
  const worker = await startWorker(entry);
  t.after(worker.close);
  assert.deepEqual(await (await worker.fetch('/')).json(), onSchedule);
});

test('in Chromium', async (t) => {
  const site = await servePage(entry);
  t.after(site.close);
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(site.origin);

  await t.test('the fake keeps exact virtual time', async () => {
    assert.deepEqual(await page.evaluate(() => timeCalls()), onSchedule);
  });

  await t.test('a fake on a socket passes CORS for the allowed headers, and hides Retry-After', async (t) => {
    const fake = fakeProvider({ fault: { type: 'rate_limited', retryAfterMs: 1000 } });
    const server = await fake.listen({ allowHeaders: ['authorization'] });
    t.after(server.close);
    const ask = async ([url, headers]) => {
      const response = await fetch(url, { method: 'POST', headers, body: '{}' });
      return [response.status, response.headers.get('retry-after')];
    };
    const url = `${server.baseURL}/chat/completions`;
    assert.deepEqual(await page.evaluate(ask, [url, { authorization: 'Bearer key' }]), [429, null]);
    await assert.rejects(page.evaluate(ask, [url, { 'x-extra': '1' }]), /Failed to fetch/);
    assert.equal(fake.stats.calls, 1);
  });
});
