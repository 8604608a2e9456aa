import assert from 'node:assert/strict';
import { request } from 'node:http';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { answerOf, FORMATS } from '../host/support/requests.js';
import { eventually, listening, serve } from '../host/support/rig.js';
import { testBrokenStreams } from '../host/support/socket-matrix.js';
import { startWorker } from '../support/worker.js';

const entry = new URL('worker.js', import.meta.url);
const onlyPrimary =
  (fault) =>
  ({ model }) =>
    model === 'big' && fault;

// The older date has no FinalizationRegistry, and tells a request nothing when its client leaves.
for (const compatibilityDate of ['2026-12-01', '2025-01-01']) {
  test(`in workerd at compatibility date ${compatibilityDate}, with policies at module scope`, async (t) => {
    const worker = await startWorker(entry, { compatibilityDate });
    t.after(worker.close);
    const call = (route, input) => worker.fetch(`/${route}`, { method: 'POST', body: JSON.stringify(input) });
    const json = async (route, input) => {
      const response = await call(route, input);
      assert.equal(response.status, 200, await response.clone().text());
      return response.json();
    };
    const servedBy = async (policy, { origin }) => {
      const response = await call('relay', { policy, origin });
      await response.text();
      return response.headers.get('breakwater-served-by');
    };
    /** Starts a call whose client resets its socket once `fake` holds the request. */
    async function abandon(policy, fake, stream = false) {
      const client = request(`${worker.origin}/relay`, { method: 'POST', agent: false });
      client.on('error', () => {}).end(JSON.stringify({ policy, origin: fake.origin, stream }));
      if (stream) await new Promise((resolve) => client.once('response', resolve));
      await eventually(() => fake.stats.open === 1, 'the request reaches the provider');
      const stats = await json('stats', { policy });
      client.socket.resetAndDestroy();
      return stats.targets.primary;
    }

    await t.test('concurrent requests through the real SDKs all survive an outage', async (t) => {
      const { origin } = await listening(t, 'fake', { fault: onlyPrimary(529), tokenMs: 2 });
      const asks = Array.from({ length: 30 }, (_, index) => ({ format: FORMATS[index % 5], stream: index % 2 === 0 }));
      const answers = await Promise.all(asks.map((ask) => json('sdk', { policy: 'plain', origin, ...ask })));
      assert.deepEqual(answers, Array(30).fill(answerOf('fake')));
      const { targets, liveCalls } = await json('stats', { policy: 'plain' });
      assert.deepEqual([targets.backup.attempts, liveCalls], [30, 0]);
    });

    await t.test('requests that wait in line for one another each wake by themselves', async (t) => {
      const alongside = [];
      const fake = await listening(t, 'fake', { firstTokenMs: 30, fault: () => void alongside.push(fake.stats.open) });
      const served = await Promise.all(Array.from({ length: 8 }, () => servedBy('narrow', fake)));
      assert.deepEqual(served, Array(8).fill('primary'));
      assert.ok(Math.max(...alongside) <= 1);
    });

    await t.test('a client that resets its socket does not keep what its call held', { concurrency: true }, (t) =>
      Promise.all([
        t.test('the half-open probe', async (t) => {
          const fake = await listening(t, 'fake');
          fake.queue(529, null, 'hang');
          assert.equal(await servedBy('touchy', fake), 'backup');
          const isCool = async () => (await json('stats', { policy: 'touchy' })).targets.primary.readyInMs === 0;
          await eventually(isCool, 'the cool-down ends');
          assert.equal((await abandon('touchy', fake)).breaker, 'half_open');
          await eventually(async () => (await servedBy('touchy', fake)) === 'primary', 'another probe is let through');
          assert.equal((await json('stats', { policy: 'touchy' })).targets.primary.breaker, 'closed');
        }),
        t.test('the slot of a stream', async (t) => {
          const fake = await listening(t, 'fake');
          fake.queue('stall');
          assert.equal((await abandon('single', fake, true)).inFlight, 1);
          await eventually(async () => (await servedBy('single', fake)) === 'primary', 'the slot is free again');
        }),
      ]),
    );

    await t.test('a template is served to one request after another', async (t) => {
      const { origin } = await listening(t, 'fake', { fault: 529 });
      for (const _ of [1, 2]) assert.deepEqual(await json('relay', { policy: 'templated', origin }), { sorry: true });
    });

    await t.test('a compressed reply is relayed readably, through a redirect that drops the key', async (t) => {
      const other = await serve(t, (_request, response) =>
        response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('[1]')),
      );
      const first = await serve(t, (_request, response) => response.writeHead(307, { location: other.origin }).end());
      assert.deepEqual(
        await json('get', { policy: 'plain', url: first.origin, headers: { 'x-api-key': 'secret' } }),
        [1],
      );
      assert.deepEqual(
        [first, other].map(({ requests }) => requests[0].headers['x-api-key']),
        ['secret', undefined],
      );
    });

    await t.test('what workerd throws for a reset, cut or refused connection is network', async (t) => {
      const fake = await listening(t, 'fake');
      const thrown = () => json('classifyFailure', { origin: fake.origin });
      fake.queue('reset', 'cut');
      const verdicts = [await thrown(), await thrown()];
      await fake.close();
      assert.deepEqual([...verdicts, await thrown()], Array(3).fill({ class: 'network' }));
    });

    await t.test('broken streams', (t) =>
      testBrokenStreams(t, (origins, subject) => json('converse', { origins, subject })),
    );
  });
}
