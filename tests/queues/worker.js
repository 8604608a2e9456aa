import { env } from 'cloudflare:workers';
import { createPolicy } from 'llm-breakwater';
import { BreakwaterInbox, operatorInbox, queueConsumer } from 'llm-breakwater/workers';
import { inspected, query, serve } from '../stores/remote.js';

export const InspectedInbox = inspected(BreakwaterInbox);

const inbox = operatorInbox(env.INBOX, { queue: env.JOBS });
const policy = createPolicy({
  targets: [{ name: 'primary' }],
  breaker: { failures: 1, openMs: 1000 },
  retry: { attempts: 1, maxWaitMs: 0 },
});

const done = [];
let deliveries = 0;
const consume = queueConsumer({
  policy,
  queue: env.JOBS,
  deadLetterQueue: 'dead',
  inbox,
  maxDeliveries: 2,
  async handle(body, delivery) {
    const init = { method: 'POST', body: JSON.stringify({ model: 'm', messages: [] }) };
    await delivery.policy.run(async ({ signal }) => {
      const response = await fetch(`${env.PROVIDER}/chat/completions`, { ...init, signal });
      return response.ok ? response.json() : response;
    });
    done.push(body instanceof Uint8Array ? `bytes ${body}` : body);
  },
});

const actions = {
  ...inbox,
  send: (body) => env.JOBS.send(body),
  sendBytes: () => env.JOBS.send(Uint8Array.of(1, 2), { contentType: 'v8' }),
  addBytes: () => inbox.add({ id: 'bytes', body: { file: Uint8Array.of(1) } }),
  state: () => ({ done, deliveries }),
  /** As if the message failed again before `replay` had removed its letter. */
  async replayAndFail(id) {
    const letter = await inbox.get(id);
    return operatorInbox(env.INBOX, { queue: { send: () => inbox.add(letter) } }).replay(id);
  },
  replayIntoOutage: (id) =>
    operatorInbox(env.INBOX, { queue: { send: () => Promise.reject(new Error('queue down')) } }).replay(id),
  sql: (sql) => query(env.INBOX.getByName('inbox'), sql),
};

export default {
  fetch: serve(actions),
  async queue(batch, env, context) {
    deliveries += batch.messages.length;
    // As when the runtime ends the invocation, for its memory or its time.
    if (batch.queue === 'jobs' && batch.messages[0].body === 'crash') return batch.retryAll();
    await consume(batch, env, context);
  },
};
