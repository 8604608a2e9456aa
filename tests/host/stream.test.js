import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clients } from './support/clients.js';
import { answerOf, FORMATS, post, rawRequest, readChat } from './support/requests.js';
import { CHAT_END, chatEvent, readReply, rejection, replyOf, rig, trail } from './support/rig.js';

const types = ({ events }) => events.map(({ type }) => type).filter((type) => type !== 'data');

for (const [index, format] of FORMATS.entries()) {
  const next = FORMATS.at(index - 1);
  test(`an answer that ${format} breaks off is restarted in ${next}, with no prompt text of ours`, async () => {
    const { chat, opener, primary, backup } = rig({ afterOutput: 'restart' });
    primary.set({ fault: 'error_event' });
    const seen = await chat(
      {},
      { primary: opener({ format, stream: true }), backup: opener({ format: next, stream: true }) },
    );
    assert.deepEqual([seen.text, seen.resets, seen.report.degraded], [answerOf('backup'), 1, true]);
    assert.deepEqual(backup.requests[0].body, rawRequest(next, '', { model: 'small', stream: true })[1]);
  });

  test(`${format}: leaving the loop aborts upstream, even if the signal was not passed on`, async () => {
    const { policy, clock, primary, upstream, calls, assertNothingLeaks } = rig();
    primary.set({ tokenMs: 1000 });
    const open = () => clients[format].ask({ origin: primary.origin, fetch: upstream, model: 'big', stream: true });
    const leave = async () => {
      for await (const { type } of policy.stream(open)) if (type === 'text') break;
    };
    await clock.run(leave());
    // A generator returns only at its next event, and Google's closes its connection only by the signal.
    if (format === 'ollama') await clock.advance(1000);
    if (format !== 'gemini') await assertNothingLeaks();
    assert.deepEqual([calls(), policy.stats().liveCalls], [[1, 0], 0]);
  });

  test(`${format}: a tool call that the output cap cut short is not released`, async () => {
    const { chat, opener, primary } = rig();
    primary.set({ answer: { text: 'so', toolCalls: [{ name: 'lookup' }], finish: 'length' } });
    const { data, error } = await chat({}, opener({ format, stream: true }));
    assert.doesNotMatch(JSON.stringify(data), /lookup/);
    assert.equal(error.class, 'incomplete');
  });

  test(`${format}: a tool call with no text before it is retried unseen`, async () => {
    const { chat, opener, primary } = rig();
    primary.set({ answer: { toolCalls: [{ name: 'lookup', arguments: { q: 1 } }] } });
    primary.queue({ type: 'cut', at: 'mid_tool_call' });
    const { report, resets, data } = await chat({}, opener({ format, stream: true }));
    assert.deepEqual([report.outcome, resets], ['retried', 0]);
    assert.match(JSON.stringify(data), /lookup/);
  });

  test(`${format}: a whole answer given to stream is not paid for twice, nor taken for an empty one`, async () => {
    const { chat, opener, calls } = rig();
    const { text, error } = await chat({}, opener({ format, stream: false }));
    assert.deepEqual(calls(), [1, 0]);
    if (error) assert.match(error.message, /stream: true/);
    else assert.equal(text, answerOf('primary'));
  });
}

test('nothing is sent until the first event is asked for, and one end comes last', async () => {
  const { policy, clock, opener, calls } = rig();
  const stream = policy.stream(opener({ stream: true }));
  await clock.advance(1000);
  assert.deepEqual(calls(), [0, 0]);
  assert.deepEqual(types(await clock.run(readChat(stream))), [...Array(6).fill('text'), 'end']);
  assert.deepEqual(await stream.next(), { done: true, value: undefined });
});

test('any async iterable of strings is a stream', async () => {
  const { text, report } = await rig().chat({}, async function* () {
    yield* ['a "b"\n', '\\', '\ud83c', '\udf0a'];
  });
  assert.deepEqual([text, report.complete], ['a "b"\n\\🌊', true]);
});

test('a value that is no stream is an error that points to run', async () => {
  const { error } = await rig().chat({}, () => ({ choices: [] }));
  assert.match(error.message, /policy\.run/);
});

test('a wait says until when and why, and our own backoff can be skipped', async () => {
  const { policy, clock, opener, primary, elapsed } = rig({ backup: false, retry: { baseMs: 30_000 } });
  primary.queue(529);
  const { events, text } = await clock.run(
    readChat(policy.stream(opener({ stream: true })), (event) => event.skip?.()),
  );
  assert.deepEqual([events[0].type, events[0].reason, text, elapsed()], ['wait', 'backoff', answerOf('primary'), 0]);
  assert.ok(events[0].untilMs > clock.now());
  assert.doesNotThrow(events[0].skip);
});

test("a provider's stated wait cannot be skipped", async () => {
  const { policy, clock, opener, primary } = rig({ backup: false });
  primary.queue({ type: 'rate_limited', retryAfterMs: 20_000 });
  const { events } = await clock.run(readChat(policy.stream(opener({ stream: true })), (event) => event.skip?.()));
  const [refused, second] = primary.requests;
  assert.equal(events[0].reason, 'retry_after');
  assert.ok(events[0].untilMs >= refused.at + 20_000 && second.at >= refused.at + 20_000);
});

test('return ends a silent stream at once, while a next is waiting', async () => {
  const { policy, clock, opener, primary, assertNothingLeaks } = rig();
  primary.set({ fault: 'hang' });
  const stream = policy.stream(opener({ stream: true }));
  const waiting = stream.next();
  await clock.advance(100);
  await stream.return();
  assert.equal((await waiting).done, true);
  await assertNothingLeaks();
});

test('several calls to next at once get the events in order', async () => {
  const { policy, clock, opener } = rig();
  const stream = policy.stream(opener({ stream: true }));
  const results = await clock.run(Promise.all(Array.from({ length: 20 }, () => stream.next())));
  assert.equal(results.map(({ value }) => value?.text ?? '').join(''), answerOf('primary'));
});

test("a cancel in mid-stream throws the signal's reason, with no restart and no last resort", async () => {
  const caller = new AbortController();
  const { policy, clock, opener, calls, assertNothingLeaks } = rig({
    afterOutput: 'restart',
    lastResort: () => 'sorry',
  });
  const stream = policy.stream(opener({ stream: true }), { signal: caller.signal });
  const seen = await clock.run(readChat(stream, ({ type }) => type === 'text' && caller.abort('left')));
  assert.deepEqual([seen.error, seen.text, calls()], ['left', 'primary-1', [1, 0]]);
  await assertNothingLeaks();
});

test('when every restart breaks too, the last resort replaces what was shown', async () => {
  const { chat, primary, backup } = rig({ afterOutput: 'restart', lastResort: () => 'Please try later.' });
  for (const fake of [primary, backup]) fake.set({ fault: 'cut' });
  const { text, report } = await chat();
  assert.deepEqual([text, report.outcome, report.degraded], ['Please try later.', 'last_resort', true]);
});

test('a last resort is never joined to half an answer', async () => {
  const { chat, primary } = rig({ lastResort: () => 'Please try later.' });
  primary.set({ fault: 'cut' });
  const { text, error } = await chat();
  assert.deepEqual([text, error.class], ['primary-1 primary-2 primary-3', 'incomplete']);
});

function endless() {
  const source = { made: 0 };
  source.open = async () =>
    replyOf(
      (function* () {
        while (++source.made) yield chatEvent({ content: 'x'.repeat(1000) });
      })(),
    );
  return source;
}

test('stream reads upstream no faster than the user reads', async () => {
  const { policy, clock } = rig();
  const source = endless();
  const stream = policy.stream(source.open);
  for (let event = 0; event < 10; event++) await stream.next();
  await clock.advance(10_000);
  assert.ok(source.made < 200, `${source.made} chunks were read`);
  await stream.return();
});

test('fetch reads upstream no faster than the client reads, and a cancelled body ends the call', async () => {
  const source = endless();
  const { policy, clock, primary, assertNothingLeaks } = rig({ fetch: source.open });
  const [url, body] = rawRequest('openai-chat', primary.origin, { stream: true });
  const response = await policy.fetch(url, post(body));
  await clock.advance(10_000);
  assert.ok(source.made < 200, `${source.made} chunks were read`);
  await response.body.cancel();
  await assertNothingLeaks();
});

test('a slow reader is not silence', async () => {
  const { policy, clock, opener, primary } = rig({ idleMs: 1000 });
  primary.set({ tokenMs: 10 });
  const dawdle = () => new Promise((resume) => clock.setTimeout(resume, 20_000));
  const { text, report } = await clock.run(readChat(policy.stream(opener({ stream: true })), dawdle));
  assert.deepEqual([text, trail(report)], [answerOf('primary'), ['primary ok']]);
});

test('a client that starts to read late still gets the whole answer', async () => {
  const { policy, clock, primary } = rig({ idleMs: 1000 });
  primary.set({ answerTokens: 2000 });
  const [url, body] = rawRequest('anthropic', primary.origin, { stream: true });
  const response = await clock.run(policy.fetch(url, post(body)));
  await clock.advance(200_000);
  assert.equal((await clock.run(readReply(response))).report.complete, true);
});

test('reasoning is data and progress, never answer text', async () => {
  const chunks = [chatEvent({ reasoning_content: 'hm' }), chatEvent({ content: 'yes' }), CHAT_END];
  const { text, data } = await rig().chat({}, () => replyOf(chunks));
  assert.deepEqual([text, data[0].choices[0].delta], ['yes', { reasoning_content: 'hm' }]);
});

test('a server that never marks the end is trusted only where its target says so', async () => {
  const open = () => replyOf([chatEvent({ content: 'all of it' })]);
  assert.equal((await rig().chat({}, open)).error.class, 'incomplete');
  assert.equal((await rig({ primary: { endMarker: 'optional' } }).chat({}, open)).report.complete, true);
});

test('an optional end marker does not excuse a dropped connection', async () => {
  const { chat, primary } = rig({ primary: { endMarker: 'optional' } });
  primary.set({ fault: 'cut' });
  assert.equal((await chat()).error.class, 'incomplete');
});

test('a stream given to run is an error that points to stream, and is closed', async () => {
  for (const format of FORMATS) {
    const { run, opener, calls, assertNothingLeaks } = rig();
    assert.match((await rejection(run(opener({ format, stream: true })))).message, /policy\.stream/);
    assert.deepEqual(calls(), [1, 0]);
    await assertNothingLeaks();
  }
});

test('an empty first piece is not content, so a failure after it is retried unseen', async () => {
  const { text, resets } = await rig().chat({}, async function* ({ number }) {
    yield '';
    if (number === 1) throw Object.assign(new Error('busy'), { status: 529 });
    yield 'second';
  });
  assert.deepEqual([text, resets], ['second', 0]);
});

test('events are read whatever content type a proxy has given them', async () => {
  const open = () => replyOf([chatEvent({ content: 'hello' }), CHAT_END], { type: 'text/plain' });
  assert.equal((await rig().chat({}, open)).text, 'hello');
});

test('an optional end marker does not vouch for half a tool call', async () => {
  const { chat, primary } = rig({ primary: { endMarker: 'optional' } });
  primary.set({ fault: { type: 'quiet_end', at: 'mid_tool_call' } });
  const { data, error } = await chat();
  assert.doesNotMatch(JSON.stringify(data), /lookup/);
  assert.equal(error.class, 'incomplete');
});
