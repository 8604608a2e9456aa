import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startFakes } from '../../examples/contract-review/fakes.js';
import config from '../../examples/contract-review/wrangler.json' with { type: 'json' };
import { startWorker } from '../support/worker.js';

// Miniflare does not show its workerd process.
const children = [];
subscribe('child_process', ({ process }) => children.push(process));

export function client(origin) {
  const send = (token, method, path, body) =>
    fetch(origin() + path, { method, body, headers: { authorization: `Bearer ${token}` } });
  const read = async (response) => ({ ...(await response.json()), http: response.status });
  return {
    send,
    upload: (matter, text) => send('uploader', 'POST', `/matters/${matter}/documents`, text).then(read),
    review: ({ matter, hash }) => send('uploader', 'GET', `/matters/${matter}/documents/${hash}`).then(read),
    inbox: () => send('operator', 'GET', '/inbox').then(read),
  };
}

/** The example on workerd, as its wrangler.json describes it, with time running ten times as fast. */
export async function startApp(t, vars) {
  const fakes = await startFakes();
  const persist = await mkdtemp(join(tmpdir(), 'breakwater-review-'));
  const byName = (list, entry) => Object.fromEntries(list.map(entry));
  const start = () =>
    startWorker(new URL(`../../examples/contract-review/${config.main}`, import.meta.url), {
      persist,
      compatibilityDate: config.compatibility_date,
      bindings: { ...config.vars, ...fakes.vars, TIME_SCALE: '0.1', ...vars },
      durableObjects: byName(config.durable_objects.bindings, ({ name, class_name }) => [name, class_name]),
      queueProducers: byName(config.queues.producers, ({ binding, queue }) => [binding, queue]),
      queueConsumers: byName(config.queues.consumers, (consumer) => [
        consumer.queue,
        {
          maxBatchSize: consumer.max_batch_size,
          maxBatchTimeout: 0.1,
          maxRetries: consumer.max_retries ?? 3,
          deadLetterQueue: consumer.dead_letter_queue,
        },
      ]),
    });
  let worker = await start();
  t.after(async () => {
    await worker.close();
    await fakes.close();
    await rm(persist, { recursive: true });
  });

  async function kill() {
    const workerd = children.findLast(({ spawnfile }) => spawnfile.includes('workerd'));
    workerd.kill('SIGKILL');
    await once(workerd, 'exit');
    await worker.close();
  }
  async function restart() {
    worker = await start();
  }
  return { ...fakes, ...client(() => worker.origin), kill, restart };
}

export const until = (t, condition) => t.waitFor(condition, { interval: 250, timeout: 120_000 });
