import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPolicy } from 'llm-breakwater';
import { cases, converse, overSockets, titleOf } from './support/matrix.js';
import { answerOf } from './support/requests.js';
import { rig, trail } from './support/rig.js';
import { testBrokenStreams } from './support/socket-matrix.js';

const HALF = 'primary-1 primary-2 primary-3';
const CLASS_OF = { error_event: 'overloaded', stall: 'timeout', cut: 'network', quiet_end: 'server_error' };
const asEvents = ({ way }) => way !== 'fetch';
const toolEvents = ({ data }) => JSON.stringify(data).match(/lookup/g)?.length ?? 0;

async function suffer(subject, options, backupSettings = {}) {
  const { policy, clock, primary, backup, upstream, events, calls, elapsed, assertNothingLeaks } = rig({
    idleMs: 5000,
    ...options,
  });
  primary.set({ fault: { type: subject.type, at: subject.at }, tokenMs: 10 });
  backup.set(backupSettings);
  const seen = await clock.run(converse(policy, subject, { baseURL: primary.origin, model: 'big' }, upstream));
  assert.ok(elapsed() < 15_000, `a silent stream was held for ${elapsed()} ms`);
  await assertNothingLeaks();
  return { ...seen, calls: calls(), attempts: trail({ attempts: events('attempt') }) };
}

for (const subject of cases('before_content')) {
  test(`${titleOf(subject)} is recorded as failed, and the user sees one clean stream`, async () => {
    const { text, error, attempts, data = [], resets = 0 } = await suffer(subject);
    assert.deepEqual([text, error, resets], [answerOf('backup'), undefined, 0]);
    assert.deepEqual([attempts[0], attempts.at(-1)], [`primary ${CLASS_OF[subject.type]}`, 'backup ok']);
    assert.doesNotMatch(JSON.stringify(data), /primary/);
  });
}

for (const subject of cases('after_content')) {
  test(`${titleOf(subject)} throws after what had come, and nothing is sent again`, async () => {
    const { text, error, calls, report } = await suffer(subject);
    assert.deepEqual([text, calls, report], [HALF, [1, 0], undefined]);
    assert.ok(error instanceof Error);
    if (asEvents(subject)) assert.equal(error.class, subject.type === 'error_event' ? 'overloaded' : 'incomplete');
  });
}

for (const subject of cases('after_content').filter(asEvents)) {
  test(`${titleOf(subject)} ends as a flagged partial answer, if asked to`, async () => {
    const { text, report } = await suffer(subject, { afterOutput: 'partial' });
    const { outcome, servedBy, complete, degraded } = report;
    assert.deepEqual([text, outcome, servedBy, complete, degraded], [HALF, 'partial', 'primary', false, true]);
  });

  test(`${titleOf(subject)} is retracted before a restart`, async () => {
    const { text, report, resets } = await suffer(subject, { afterOutput: 'restart' });
    assert.deepEqual([text, report.complete, resets], [answerOf('backup'), true, report.attempts.length - 1]);
  });
}

for (const subject of cases('after_content').filter(({ way }) => way === 'fetch')) {
  test(`${titleOf(subject)} is never restarted, since nothing can be retracted`, async () => {
    const { text, error, calls } = await suffer(subject, { afterOutput: 'restart' });
    assert.deepEqual([text, error instanceof Error, calls], [HALF, true, [1, 0]]);
  });
}

for (const subject of cases('mid_tool_call')) {
  test(`${titleOf(subject)} never lets half a tool call through`, async () => {
    // Gemini and Ollama send a call in one event, so there the break falls before it and a partial text is fair.
    const isWholeEvent = !asEvents(subject) && ['gemini', 'ollama'].includes(subject.format);
    const seen = await suffer(subject, { afterOutput: isWholeEvent ? 'fail' : 'partial' });
    if (asEvents(subject)) assert.deepEqual([toolEvents(seen), seen.report.complete], [0, false]);
    else assert.ok(seen.error instanceof Error);
  });
}

for (const subject of cases('mid_tool_call').filter(asEvents)) {
  test(`${titleOf(subject)} releases only the tool call of the restarted answer`, async () => {
    const answer = { text: 'so', toolCalls: [{ name: 'weather', arguments: { city: 'Lisbon' } }] };
    const { events } = await suffer(subject, { afterOutput: 'restart' }, { answer });
    const sinceReset = events.slice(events.findLastIndex(({ type }) => type === 'reset'));
    assert.equal(toolEvents({ data: events }), 0);
    assert.match(JSON.stringify(sinceReset), /weather/);
  });
}

for (const subject of cases('after_end').filter(({ type }) => type !== 'error_event')) {
  test(`${titleOf(subject)} is a whole answer, since a terminal event ends the call`, async () => {
    const { text, error, attempts } = await suffer(subject);
    assert.deepEqual([text, error, attempts], [answerOf('primary'), undefined, ['primary ok']]);
  });
}

test('over real sockets', (t) =>
  testBrokenStreams(t, (origins, subject) => overSockets(createPolicy, origins, subject)));
