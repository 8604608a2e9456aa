import assert from 'node:assert/strict';
import { test } from 'node:test';
import { asksForAdvice, isUnreadable } from '../../examples/contract-review/fakes.js';
import { startApp, until } from './app.js';

const numbers = Array.from({ length: 240 }, (_, number) => number);
const isBad = (number) => number % 40 === 39;
const textOf = (number) => `Contract #${number}# may be terminated. ${isBad(number) ? 'UNREADABLE' : ''}`;
const stepOf = (request) => `${request.text.match(/#(\d+)#/)[1]} ${asksForAdvice(request) ? 'advice' : 'labels'}`;

async function inTens(items, work) {
  const results = [];
  for (let at = 0; at < items.length; at += 10)
    results.push(...(await Promise.all(items.slice(at, at + 10).map(work))));
  return results;
}

test('240 documents, each uploaded three times in an outage, outlive a kill: none is lost or bought twice', async (t) => {
  const app = await startApp(t);
  /** The steps that a model answered, and those whose calls were open at the kill. */
  const [answered, cut] = [[], []];
  let [outage, killed] = [true, false];
  const aCallHangs = Promise.withResolvers();
  function serve(request) {
    if (isUnreadable(request)) return 'invalid_request';
    if (killed || answered.length < 100) return void answered.push(stepOf(request));
    cut.push(stepOf(request));
    aCallHangs.resolve();
    return 'hang';
  }
  app.claude.set({ fault: (request) => (outage ? 529 : serve(request)) });
  app.gpt.set({ fault: serve });

  const upload = (number) => app.upload(`matter-${number % 8}`, textOf(number));
  // The first uploads go on until the kill. One that it cuts short is made good by the next round.
  const acknowledged = new Map();
  const firstRound = inTens(numbers, async (number) => acknowledged.set(number, await upload(number))).catch(() => {});
  await aCallHangs.promise;
  await app.kill();
  await firstRound;
  killed = true;
  const callsIntoOutage = app.claude.stats.calls;
  await app.restart();

  assert.ok(acknowledged.size >= 90);
  for (const { status } of await inTens([...acknowledged.values()], app.review))
    assert.match(status, /queued|fix_file/);
  const documents = await inTens(numbers, upload);
  await inTens(numbers, upload);
  assert.ok(app.claude.stats.calls < 80, `${app.claude.stats.calls} calls went into the outage`);
  t.diagnostic(`${callsIntoOutage} calls into the outage before the kill, ${app.claude.stats.calls} in all`);
  outage = false;

  const reviews = [];
  for (const document of documents) {
    await until(t, async () => assert.notEqual((await app.review(document)).status, 'queued'));
    reviews.push(await app.review(document));
  }
  const { letters } = await app.inbox();
  const bad = documents.filter((_, number) => isBad(number)).map(({ matter, hash }) => `${matter}:${hash}`);
  assert.deepEqual(letters.map(({ id }) => id).sort(), bad.sort());
  for (const [number, { status, labels, advice }] of reviews.entries()) {
    assert.equal(status, isBad(number) ? 'fix_file' : 'done');
    if (isBad(number)) continue;
    assert.deepEqual(labels.labels, ['termination']);
    assert.deepEqual([advice.report.servedBy, advice.report.degraded], ['claude', false]);

    // A second call is made only for an answer that the kill kept from being stored, and the report owns up to it.
    for (const [step, { report }] of Object.entries({ labels, advice })) {
      const calls = [...answered, ...cut].filter((each) => each === `${number} ${step}`).length;
      const lost = report.attempts.filter(({ maybeBilled }) => maybeBilled).length;
      assert.ok(calls >= 1 && calls <= 1 + lost, `${number} ${step}: ${calls} calls, ${lost} reported as lost`);
    }
  }
  for (const step of cut) {
    const [lost] = reviews[Number.parseInt(step, 10)].labels.report.attempts;
    assert.deepEqual([lost.number, lost.maybeBilled], [0, true]);
  }
  t.diagnostic(`${answered.length} answers for ${2 * (240 - bad.length)} steps; ${cut.length} calls cut by the kill`);
});
