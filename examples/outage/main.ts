// Real SDK traffic through a short outage. It needs no API key: both providers are fakes on loopback.
import { setTimeout as sleep } from 'node:timers/promises';
import { createPolicy, type PolicyFetch, reportOf } from 'llm-breakwater';
import { fakeProvider } from 'llm-breakwater/testing';
import { sdkClients } from './clients.ts';
import { Printer } from './print.ts';

const GAP_MS = 350;

const model = { firstTokenMs: 60, tokenMs: 10 };
const primary = fakeProvider({ name: 'primary', apiKey: 'primary-key', ...model });
const backup = fakeProvider({ name: 'backup', apiKey: 'backup-key', ...model });
const [primaryServer, backupServer] = await Promise.all([primary.listen(), backup.listen()]);
const print = new Printer();

const policy = createPolicy({
  deadlineMs: 30_000,
  targets: [
    { name: 'primary', baseURL: primaryServer.origin, apiKey: 'primary-key', model: 'large' },
    { name: 'backup', baseURL: backupServer.origin, apiKey: 'backup-key', model: 'small' },
  ],
  onEvent: (event) => print.event(event),
});

// Google's SDK does not hand its Response out, so the latest one is noted on the way. Calls here go one at a time.
let latest: Response;
const fetch: PolicyFetch = async (input, init) => {
  latest = await policy.fetch(input, init);
  return latest;
};
const clients = sdkClients(primaryServer.origin, 'primary-key', fetch);
let [calls, whole] = [0, 0];

async function call(): Promise<void> {
  const { name, ask } = clients[calls++ % clients.length] as (typeof clients)[number];
  try {
    const text = await ask('Are you there?');
    const report = await reportOf(latest);
    if (text !== `This is a whole answer from ${report.servedBy}.`) throw new Error(`a damaged answer: ${text}`);
    whole++;
    print.answer(name, report, policy.stats());
  } catch (error) {
    print.failure(name, error);
  }
  await sleep(GAP_MS);
}

async function scene(title: string, count: number): Promise<void> {
  print.scene(title);
  for (let made = 0; made < count; made++) await call();
}

await scene('All is well.', 3);

primary.queue(500, null, { type: 'error_event', at: 'before_content' }, null);
await scene('Two blips: a 500, and then an error inside a 200 stream.', 3);

primary.set({ fault: { type: 'overloaded', status: 529 } });
await scene('Outage: primary answers every call with 529.', 14);

primary.set({ fault: undefined });
await scene('Primary recovers. Nobody tells the policy.', 8);

print.summary(calls, whole, policy.stats());
await Promise.all([primaryServer.close(), backupServer.close()]);
process.exitCode = whole === calls ? 0 : 1;
