import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { drain, policyOver, QUESTION, record, requestFor, URL_OF_CHAT } from '../canned.js';
import { printTable } from '../figures.js';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

/** The heap, and what lies outside it, the wasm's memory included. */
async function megabytes() {
  collect();
  await sleep(10);
  collect();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 1e6;
}

/** One call in ten is abandoned as a Worker's is: it never returns, and its timers vanish. A call comes each 10 ms. */
async function overCalls(total) {
  let now = Date.now();
  const clock = { now: () => now, setTimeout() {}, clearTimeout() {} };
  const [answer, request] = [await record(20, false), requestFor(QUESTION, false)];
  const policy = policyOver(async () => answer.respond(), { clock, deadlineMs: 60_000 });
  const figures = [];
  for (let count = 1; count <= total; count++, now += 10) {
    if (count % 10 === 0) policy.run(() => new Promise(() => {}));
    else if (count % 2 === 0) await policy.run(async () => 1);
    else await drain((await policy.fetch(URL_OF_CHAT, request)).body);
    if (count % (total / 4) === 0) figures.push(await megabytes());
  }
  return figures;
}

async function overChunks(total) {
  const { chunks } = await record(3, true);
  let sent = 0;
  const pull = (controller) => controller.enqueue(chunks[1 + (sent++ % 2)].slice());
  const policy = policyOver(async () => new Response(new ReadableStream({ pull })));
  const reader = (await policy.fetch(URL_OF_CHAT, requestFor(QUESTION, true))).body.getReader();
  const figures = [];
  for (let count = 1; count <= total; count++) {
    await reader.read();
    if (count % (total / 4) === 0) figures.push(await megabytes());
  }
  await reader.cancel();
  return figures;
}

export async function memory() {
  const rows = [
    ['calls, a tenth of them abandoned', ...(await overCalls(1e6))],
    ['chunks of one stream', ...(await overChunks(1e6))],
  ];
  printTable("The process's megabytes, after so many", ['', '250,000', '500,000', '750,000', '1,000,000'], rows);
}
