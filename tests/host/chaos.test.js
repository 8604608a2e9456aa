// Seeded mixes of faults, slow hooks and cancels, checked against what must hold for every call.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { answerOf, FORMATS, readChat } from './support/requests.js';
import { rig } from './support/rig.js';

const CALLS = 25;
/** A late timer may not cost a call its last resort, which gets this long. */
const GRACE_MS = 50;

function storm(seed) {
  let state = (seed * 2654435761) % 2147483647;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const sleep = (ms) => new Promise((resume) => subject.clock.setTimeout(resume, ms));
  const maybeSlowly = (answer) => pick(undefined, () => sleep(pick(0, 50, 3000)).then(answer));

  const options = {
    deadlineMs: pick(2000, 10_000, 40_000),
    idleMs: pick(500, 5000),
    hedge: pick(true, false, undefined),
    afterOutput: pick('fail', 'restart', 'partial'),
    retry: { attempts: pick(1, 3, 5) },
    consent: maybeSlowly(() => pick(true, false)),
    accept: maybeSlowly(() => pick(true, true, false)),
    shrink: maybeSlowly(() => ({ model: 'big', messages: [] })),
    primary: { maxConcurrent: pick(undefined, 2), attemptMs: pick(undefined, 800) },
  };
  const subject = rig({ ...options, seed });
  const faultRate = pick(0.1, 0.5, 0.9);
  const refusal = () => pick(529, 500, 429, 'reset', 'hang', 'context_length', 'invalid_request');
  const broken = () => ({
    type: pick('cut', 'stall', 'quiet_end', 'error_event'),
    at: pick('before_content', 'after_content', 'before_end'),
  });
  const fault = () => random() < faultRate && pick(refusal(), broken());
  for (const fake of [subject.primary, subject.backup])
    fake.set({ fault, firstTokenMs: () => pick(50, 100, 150, 3000), tokenMs: 10 });

  function ask(signal) {
    const [format, way] = [pick(...FORMATS), pick('fetch', 'streamed fetch', 'run', 'stream')];
    const lastResort = maybeSlowly(() => (way === 'stream' ? 'template' : new Response('template')));
    const using = subject.policy.with({ signal, lastResort });
    if (way === 'stream') return readChat(using.stream(subject.opener({ format, stream: true })));
    if (way !== 'run') return subject.send({ format, using, stream: way !== 'fetch' });
    return using
      .run(subject.opener({ format }))
      .then(async ({ value, report }) => ({ text: await value.text(), report }));
  }

  async function call() {
    await sleep(random() * 5000);
    const caller = new AbortController();
    if (random() < 0.15) sleep(random() * 1500).then(() => caller.abort('left'));
    const start = subject.clock.now();
    const seen = await ask(caller.signal).catch((error) => ({ error }));
    return { ...seen, tookMs: subject.clock.now() - start };
  }
  return { ...subject, options, call };
}

function verify({ deadlineMs, retry }, { text, error, report = error?.report, tookMs }) {
  assert.ok(tookMs <= deadlineMs + GRACE_MS, `it took ${tookMs} ms`);
  if (error === 'left') return;
  if (error) assert.equal(error.name, 'PolicyError');
  assert.ok(report.attempts.length <= retry.attempts);
  assert.ok(report.attempts.every((attempt) => attempt.class !== 'unknown'));
  if (!report.complete) return;
  assert.equal(error, undefined);
  if (report.outcome === 'last_resort') return assert.equal(text, 'template');
  assert.equal([...new Set(text.match(/(primary|backup)-\d/g))].join(' '), answerOf(report.servedBy));
}

for (let seed = 1; seed <= 60; seed++) {
  test(`seed ${seed}: each call ends once, in time, with one whole answer or a failure, and leaks nothing`, async () => {
    const { call, clock, options, events, assertNothingLeaks } = storm(seed);
    for (const seen of await clock.run(Promise.all(Array.from({ length: CALLS }, call)))) verify(options, seen);
    assert.deepEqual([events('outcome').length, events('attempt').length], [CALLS, events('send').length]);
    await clock.advance(3000);
    await assertNothingLeaks();
  });
}
