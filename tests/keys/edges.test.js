import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fleet } from './fleet.js';

const key = 'k';

test('an Idempotency-Key header is a key, and tenants do not share it', async () => {
  const { clock, instance, primary, post, body } = fleet({ targets: undefined });
  const policy = instance();
  const outcomes = [];
  for (const tenant of ['a', 'b', 'a']) {
    const headers = { 'Idempotency-Key': key, authorization: `Bearer ${tenant}` };
    const response = await clock.run(post(policy.fetch, primary, body('hello'), { headers }));
    await clock.run(response.text());
    outcomes.push(response.headers.get('breakwater-outcome'));
  }
  assert.deepEqual(outcomes, ['primary', 'primary', 'replayed']);
});

test('spacing and the order of members do not make another request', async () => {
  const { clock, instance, primary } = fleet({ key });
  const policy = instance();
  for (const body of ['{"model":"primary-model","messages":[]}', '{ "messages": [ ],\r\n"model": "primary-model" }']) {
    const response = await clock.run(policy.fetch(`${primary.baseURL}/chat/completions`, { method: 'POST', body }));
    assert.equal(response.status, 200);
    await clock.run(response.text());
  }
  assert.equal(primary.stats.calls, 1);
});

test('idempotencyHeader carries the key on every attempt, to that target alone', async () => {
  const { clock, instance, primary, backup, ask } = fleet();
  const targets = [
    { name: 'primary', baseURL: primary.baseURL, apiKey: 'a', idempotencyHeader: 'X-Request-Key' },
    { name: 'backup', baseURL: backup.baseURL, apiKey: 'b' },
  ];
  primary.queue(500, 500);
  await clock.run(ask.fetch(instance({ targets }), { key }));
  await clock.run(ask.fetch(instance({ targets })));
  const seen = ({ requests }) => requests.map(({ headers }) => new Headers(headers).get('x-request-key'));
  assert.deepEqual([seen(primary), seen(backup)], [[key, key, null], [null]]);
});

test('a stored reply keeps its bytes, but no cookie', async () => {
  const bytes = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const fetch = async () => new Response(bytes, { headers: { 'content-type': 'audio/mpeg', 'set-cookie': 'id=jar' } });
  const { clock, instance, operations } = fleet({ key, fetch, targets: undefined });
  for (const outcome of ['primary', 'replayed']) {
    const response = await clock.run(
      instance().fetch('https://a.test/v1/audio/speech', { method: 'POST', body: '{}' }),
    );
    assert.deepEqual(await clock.run(response.bytes()), bytes);
    assert.equal(response.headers.get('content-type'), 'audio/mpeg');
    assert.equal(response.headers.get('breakwater-outcome'), outcome);
  }
  assert.doesNotMatch(JSON.stringify(operations), /id=jar/);
});

test('every JSON value is replayed as it was, and so is undefined', async () => {
  const policy = fleet().instance();
  for (const [index, value] of [undefined, null, 0, false, '', '\0\ud800"\\é😀', { a: [1, { b: null }] }].entries()) {
    await policy.run(() => value, { key: `${index}` });
    assert.deepEqual((await policy.run(assert.fail, { key: `${index}` })).value, value);
  }
});

test('an answer that cannot be stored is given once, and is neither bought again nor replayed wrongly', async () => {
  const policy = fleet().instance();
  for (const [index, value] of [new Map([[1, 2]]), 1n, 'x'.repeat(16 * 2 ** 20)].entries()) {
    assert.ok((await policy.run(() => value, { key: `${index}` })).value === value);
    await assert.rejects(policy.run(assert.fail, { key: `${index}` }), {
      class: 'key_conflict',
      message: /not stored/,
    });
  }
});

test('an empty key, or one that is no string, is refused', async () => {
  const policy = fleet().instance();
  for (const bad of ['', 7, {}]) await assert.rejects(policy.run(assert.fail, { key: bad }), /key/);
});

test('a partial answer is never replayed', async () => {
  const { clock, instance, primary, ask } = fleet({ key, afterOutput: 'partial' });
  primary.queue('cut');
  assert.equal((await clock.run(ask.stream(instance()))).report.outcome, 'partial');
  assert.equal((await clock.run(ask.stream(instance()))).report.outcome, 'primary');
});

test('after a restart, only the answer that stood is replayed', async () => {
  const { clock, instance, primary, ask } = fleet({ key, afterOutput: 'restart', chain: ['primary'] });
  primary.queue('cut');
  await clock.run(ask.stream(instance()));
  assert.equal((await clock.run(ask.stream(instance()))).text, 'This is a whole answer from primary.');
});

test('a stream that outlives the default deadline keeps its key', async () => {
  const { clock, instance, primary, ask, sent } = fleet({ key });
  primary.set({ answerTokens: 15, tokenMs: 100_000 });
  const leader = ask.stream(instance());
  await clock.advance(500_000);
  const follower = await clock.run(ask.stream(instance(), { deadlineMs: 2_000_000 }));
  assert.equal(follower.text, (await clock.run(leader)).text);
  assert.equal(sent(), 1);
});

test('a lost attempt is still reported when the first heir fails too', async () => {
  const { clock, instance, primary, ask } = fleet({ key, chain: ['primary'], retry: { attempts: 1 } });
  primary.queue('hang', 'overloaded');
  const leader = instance({ deadlineMs: 1000 });
  ask.run(leader);
  await clock.advance(10);
  leader.kill();
  const { retryAfterMs } = await clock.run(ask.run(instance(), { deadlineMs: 100 })).catch((error) => error);
  await clock.advance(retryAfterMs);
  await assert.rejects(clock.run(ask.run(instance(), { deadlineMs: 500 })), { class: 'overloaded' });
  const { report } = await clock.run(ask.run(instance()));
  assert.deepEqual(
    report.attempts.map(({ maybeBilled }) => maybeBilled),
    [true, false],
  );
});

test('a lost attempt is reported once, and not again by each replay', async () => {
  const { clock, instance, primary, ask } = fleet({ key });
  primary.queue('hang');
  const leader = instance({ deadlineMs: 1000 });
  ask.run(leader);
  await clock.advance(10);
  leader.kill();
  await clock.run(ask.run(instance()));
  assert.deepEqual((await clock.run(ask.run(instance()))).report.attempts, []);
});

test('a key turns hedging off', async () => {
  const { clock, instance, primary, ask, sent } = fleet();
  const policy = instance();
  for (let call = 0; call < 20; call++) await clock.run(ask['streamed fetch'](policy));
  primary.queue({ type: 'slow', factor: 100 });
  await clock.run(ask['streamed fetch'](policy, { key }));
  assert.equal(sent(), 21);
});

test('a lost attempt names the fallback, if that is where the dead leader’s call was', async () => {
  const { clock, instance, primary, backup, ask } = fleet({ key });
  primary.queue('overloaded');
  backup.queue('hang');
  const leader = instance({ deadlineMs: 1000 });
  ask.run(leader);
  await clock.advance(200);
  leader.kill();
  const [lost] = (await clock.run(ask.run(instance()))).report.attempts;
  assert.deepEqual([lost.number, lost.target], [0, 'backup']);
});
