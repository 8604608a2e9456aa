import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fleet, INTERFACES, NEVER, times } from './fleet.js';

const price = { inputPerMTok: 1000, outputPerMTok: 1000 };
const limit = (message) => ({ class: 'limit', message });

for (const name of INTERFACES) {
  test(`in ${name}, maxCalls counts retries, and children spend their parent’s`, async () => {
    const { clock, instance, primary, ask, sent } = fleet();
    const parent = instance().scope({ maxCalls: 3 });
    primary.queue('overloaded');
    await clock.run(ask[name](parent.scope({ maxCalls: 10 })));
    await clock.run(ask[name](parent.with({ workflow: 'other' }).scope({})));
    await assert.rejects(clock.run(ask[name](parent.scope({ maxCalls: 10 }))), limit(/maxCalls/));
    assert.equal(sent(), 3);
  });

  test(`in ${name}, a child never outlives its parent`, async () => {
    const { clock, instance, primary, ask, sent } = fleet();
    primary.set({ answerTokens: 100, tokenMs: 1000 });
    const began = clock.now();
    const child = instance({ chain: ['primary'] })
      .scope({ deadlineMs: 5000 })
      .scope({ deadlineMs: 60_000 });
    await clock.advance(2000);
    await assert.rejects(clock.run(ask[name](child, { deadlineMs: 60_000 })));
    assert.ok(clock.now() - began <= 5000);
    await clock.advance(5000);
    const before = sent();
    await assert.rejects(clock.run(ask[name](child.scope({ deadlineMs: 1000 }))), { class: 'deadline' });
    assert.deepEqual([sent(), primary.stats.open], [before, 0]);
  });

  test(`in ${name}, limits refuse a large prompt before anything is sent or claimed`, async () => {
    const { clock, instance, ask, sent, ledger } = fleet({ limits: { inputTokens: 100 }, key: 'k' });
    const refused = ask[name](instance(), { prompt: 'word '.repeat(1000), lastResort: assert.fail });
    await assert.rejects(clock.run(refused), limit(/limits.inputTokens is 100/));
    assert.deepEqual([sent(), ledger()], [0, []]);
  });
}

test('a fan-out keeps to maxConcurrent in order, however long the line', async () => {
  const { clock, instance, sleep } = fleet();
  const parent = instance().scope({ maxConcurrent: 3 });
  const children = [parent.scope({ maxConcurrent: 10 }), parent.scope({})];
  const started = [];
  let [running, most] = [0, 0];
  async function work(index) {
    started.push(index);
    most = Math.max(most, ++running);
    await sleep(5000);
    running--;
  }
  const began = clock.now();
  await clock.run(times(60, (index) => children[index % 2].run(() => work(index))));
  assert.equal(most, 3);
  assert.ok(started.every((index, place) => Math.abs(index - place) < 3));
  assert.ok(clock.now() - began < 110_000, `100 s of work took ${clock.now() - began} ms`);
});

test('a concurrent fan-out cannot overrun maxCalls', async () => {
  const { clock, instance, ask, sent } = fleet();
  const scope = instance().scope({ maxCalls: 7 });
  const results = await clock.run(times(30, () => ask.run(scope).catch((error) => error)));
  assert.deepEqual([sent(), results.filter((result) => result.class === 'limit').length], [7, 23]);
});

test('a cancelled or abandoned call gives its slot back', async () => {
  const { clock, instance } = fleet({ chain: ['primary'] });
  const scope = instance().scope({ maxConcurrent: 1 });
  const controller = new AbortController();
  scope.run(() => NEVER, { signal: controller.signal }).catch(() => {});
  scope.run(() => NEVER, { deadlineMs: 2000 }).catch(() => {});
  const last = scope.run(() => 'ran');
  await clock.advance(100);
  controller.abort();
  assert.equal((await clock.run(last)).value, 'ran');
});

for (const [how, maxTokens] of [
  ['capped', 50],
  ['uncapped', undefined],
]) {
  test(`a fan-out of ${how} requests keeps to maxCostUsd${maxTokens ? '' : ', but for one call'}`, async () => {
    // The prompt is free here, because its size is only an estimate until the provider has counted it.
    const { clock, instance, primary, post, body } = fleet({ target: { price: { ...price, inputPerMTok: 0 } } });
    primary.set({ answerTokens: 50 });
    const { fetch } = instance().scope({ maxCostUsd: 0.5 }).scope({ maxCostUsd: 100 });
    const call = async () => (await post(fetch, primary, body('hello', { max_tokens: maxTokens }))).text();
    const replies = await clock.run(times(40, call));
    const { outputTokens, calls } = primary.stats;
    const spent = outputTokens / 1000;
    assert.ok(spent > 0.35 && spent <= 0.5 + (maxTokens ? 0 : spent / calls), `spent ${spent}`);
    assert.equal(replies.filter((text) => text.includes('maxCostUsd')).length, 40 - calls);
  });
}

test('an agent loop in run stops at maxCostUsd, by the usage in its answers', async () => {
  const scope = fleet({ target: { price } }).instance().scope({ maxCostUsd: 1 });
  let steps = 0;
  const step = () => ({
    choices: [{ message: { content: `${++steps}` } }],
    usage: { prompt_tokens: 200, completion_tokens: 100 },
  });
  await assert.rejects(
    async () => {
      while (steps < 100) await scope.run(step);
    },
    limit(/maxCostUsd/),
  );
  assert.equal(steps, 3);
});

test('a replay costs a scope nothing', async () => {
  const scope = fleet().instance().scope({ maxCalls: 1 });
  await scope.run(() => 1, { key: 'k' });
  assert.equal((await scope.run(assert.fail, { key: 'k' })).value, 1);
});

test('limits cap output tokens and tool calls, and add a cap to a request that has none', async () => {
  const { clock, instance, primary, post, body } = fleet({ limits: { outputTokens: 100, toolCalls: 1 } });
  const { fetch } = instance();
  const reply = async (json) => clock.run((await clock.run(post(fetch, primary, json))).text());
  assert.match(await reply(body('hello', { max_tokens: 101 })), /limits.outputTokens is 100/);
  const tool_calls = ['a', 'b'].map((id) => ({ id, type: 'function', function: { name: 'f', arguments: '{}' } }));
  assert.match(await reply(body('', { messages: [{ role: 'assistant', tool_calls }] })), /limits.toolCalls is 1/);
  assert.equal(primary.stats.calls, 0);
  await reply(body('hello'));
  const [{ body: sent }] = primary.requests;
  assert.equal(sent.max_completion_tokens ?? sent.max_tokens, 100);
});

test('a call with no request to measure, such as a retrieval, passes the limits', async () => {
  const policy = fleet({ limits: { inputTokens: 10 } }).instance();
  assert.equal((await policy.run(() => 'sent')).value, 'sent');
});

test('a senseless scope throws at once, naming the limit', () => {
  const policy = fleet().instance();
  for (const limits of [
    { maxCalls: -1 },
    { maxConcurrent: 0 },
    { deadlineMs: 'soon' },
    { maxCall: 1 },
    { maxCostUsd: 1 },
  ]) {
    assert.throws(() => policy.scope(limits), new RegExp(Object.keys(limits)[0]));
  }
});
