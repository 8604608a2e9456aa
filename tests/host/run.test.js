import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { createPolicy, PolicyError } from 'llm-breakwater';
import { askSdk, sdks } from './support/clients.js';
import { messages } from './support/requests.js';
import { rejection, rig, trail } from './support/rig.js';

const never = () => new Promise(() => {});
const overloaded = () => Promise.reject(Object.assign(new Error('busy'), { status: 529 }));

test('an attempt is told its target, number, time left and the options for an SDK', async () => {
  const attempts = [];
  const { value, report } = await rig({ deadlineMs: 9000 }).run((attempt) =>
    attempts.push(attempt) > 1 ? 7 : overloaded(),
  );
  const { target, number, remainingMs, options, signal } = attempts[1];
  assert.deepEqual([target.name, number, remainingMs, options], ['backup', 2, 9000, { signal, maxRetries: 0 }]);
  assert.deepEqual([attempts[0].signal.aborted, signal.aborted], [true, false]);
  assert.deepEqual([value, report.outcome, report.servedBy, report.complete], [7, 'fallback', 'backup', true]);
});

test('with a function for each target, a target that has none is left out', async () => {
  const { run } = rig();
  assert.deepEqual(trail((await run({ backup: () => 1 })).report), ['backup ok']);
  await assert.rejects(run({ bakup: () => 1 }), /"bakup".*primary, backup/);
  await assert.rejects(run({ backup: 'soon' }), /backup must be a function/);
  await assert.rejects(run(Promise.resolve(1)), /function/);
});

test("a caller's own result is handed back as it is, whatever it looks like", async () => {
  const cyclic = { usage: {} };
  cyclic.usage.of = cyclic;
  const results = [undefined, null, 0, '', false, 1n, [], {}, new Map(), cyclic, Object.create(null), { status: 500 }];
  results.push({ error: null, data: 1 }, { error: 'a typo', line: 3 }, { choices: [] }, { errors: [], valid: true });
  results.push({ errors: [{ message: 'too short' }], valid: false }, { errors: ['a typo in line 3'] }, { done: true });
  for (const result of results) {
    const { value, report } = await rig()
      .run(() => result)
      .catch((error) => assert.fail(`${JSON.stringify(result)}: ${error}`));
    assert.ok(Object.is(value, result));
    assert.equal(report.outcome, 'primary');
  }
});

test('a 200 from any API is a success, and its body is left for the caller', async () => {
  for (const body of [[], {}, 0, false, null, { error: 'a typo', line: 3 }]) {
    const call = rig().run(() => Response.json(body));
    const { value } = await call.catch((error) => assert.fail(`${JSON.stringify(body)}: ${error}`));
    assert.deepEqual(await value.json(), body);
  }
});

for (const fault of ['overloaded', 'error_event', 'cut', 'quiet_end']) {
  test(`a returned Response with the fault ${fault} is a failed attempt`, async () => {
    const { run, primary, assertNothingLeaks } = rig();
    primary.set({ fault });
    assert.match(await (await run()).value.text(), /backup-6/);
    await assertNothingLeaks();
  });
}

test("a bug in the caller's function is not retried, hidden by a template, or held against the target", async () => {
  const { run, policy } = rig({ lastResort: () => 'template' });
  const bugs = [new TypeError("Cannot read properties of undefined (reading 'timeout')"), 'text', undefined, null];
  bugs.push(new ReferenceError('network is not defined'), new TypeError('quota.check is not a function'));
  bugs.push(new Error('the certificate of incorporation is missing'));
  for (const bug of bugs) {
    const error = await rejection(
      run(() => {
        throw bug;
      }),
    );
    assert.ok(error instanceof PolicyError);
    assert.deepEqual(
      [error.class, error.cause, error.retryAfterMs, trail(error.report)],
      ['unknown', bug, undefined, ['primary unknown']],
    );
  }
  assert.equal(policy.stats().targets.primary.breaker, 'closed');
});

test('a function that ignores its signal gives way at half the deadline, and the last gets the rest', async () => {
  const { run, elapsed, assertNothingLeaks } = rig({ deadlineMs: 10_000 });
  const error = await rejection(run(never));
  assert.deepEqual([error.class, elapsed()], ['deadline', 10_000]);
  assert.deepEqual(
    error.report.attempts.map(({ target, durationMs }) => [target, durationMs]),
    [
      ['primary', 5000],
      ['backup', 5000],
    ],
  );
  await assertNothingLeaks();
});

test('what an abandoned attempt returns or throws later changes nothing', async () => {
  for (const late of [() => 'late', overloaded]) {
    const { run, clock } = rig({ attemptMs: 100 });
    const after = (ms, then) => new Promise((resume) => clock.setTimeout(resume, ms)).then(then);
    const { value } = await run({ primary: () => after(120, late), backup: () => after(50, () => 'backup') });
    assert.equal(value, 'backup');
  }
});

test('a whole call that times out is repeated on its target at most once', async () => {
  const error = await rejection(rig({ backup: false, attemptMs: 1000 }).run(never));
  assert.deepEqual([error.class, trail(error.report)], ['timeout', ['primary timeout', 'primary timeout']]);
});

test('a signal that has already aborted sends nothing, in any interface', async () => {
  const { run, ask, chat, calls, assertNothingLeaks } = rig();
  const signal = AbortSignal.abort('why');
  assert.equal(await rejection(run(undefined, { signal })), 'why');
  assert.equal(await rejection(ask({ init: { signal } })), 'why');
  assert.equal((await chat({ signal })).error, 'why');
  assert.deepEqual(calls(), [0, 0]);
  await assertNothingLeaks();
});

test('a cancel ends a wait at once', async () => {
  const { run, clock, primary, elapsed, assertNothingLeaks } = rig({ backup: false });
  primary.queue({ type: 'rate_limited', retryAfterMs: 30_000 });
  const caller = new AbortController();
  clock.setTimeout(() => caller.abort('why'), 100);
  assert.deepEqual([await rejection(run(undefined, { signal: caller.signal })), elapsed()], ['why', 100]);
  await assertNothingLeaks();
});

test('a signal that outlives its calls keeps no listener of theirs', async () => {
  const { signal } = new AbortController();
  const { run, ask, chat } = rig({ signal });
  await run();
  await ask({ init: { signal }, stream: true });
  await chat();
  assert.equal(getEventListeners(signal, 'abort').length, 0);
});

test('a function may call the same policy', async () => {
  const policy = createPolicy();
  assert.equal((await policy.run(async () => (await policy.run(() => 1)).value + 1)).value, 2);
});

test('a policy from with has its own chain over shared health', async () => {
  const { policy, clock, primary, opener } = rig({ breaker: { failures: 1, openMs: 45_000 } });
  primary.set({ fault: 529 });
  await assert.rejects(clock.run(policy.with({ chain: ['primary'], retry: { attempts: 1 } }).run(opener())));
  assert.deepEqual((await clock.run(policy.run(opener()))).report.skipped, [{ target: 'primary', reason: 'open' }]);
});

test('options that differ with each call neither pile up nor disturb a call in flight', async () => {
  const { policy, clock } = rig();
  const waiting = rejection(policy.run(never, { deadlineMs: 1000, chain: ['backup'] }));
  for (let call = 1; call < 1000; call++) {
    assert.equal((await policy.run(({ remainingMs }) => remainingMs, { deadlineMs: call })).value, call);
  }
  assert.deepEqual(trail((await clock.run(waiting)).report), ['backup timeout']);
});

test('an answer is degraded unless the model is the same, or its target says that it is not', async () => {
  for (const [backup, degraded] of [
    [{}, true],
    [{ model: 'big' }, false],
    [{ degraded: false }, false],
  ]) {
    const { report } = await rig({ backup }).run({ primary: overloaded, backup: () => 1 });
    assert.equal(report.degraded, degraded);
  }
});

test("a call that a policy's fetch has already given up on is not multiplied by run", async () => {
  const { run, policy, primary } = rig({ backup: false, breaker: { failures: 100 } });
  primary.set({ fault: 529 });
  await assert.rejects(
    run(({ options }) => askSdk('openai-chat', { origin: primary.origin, fetch: policy.fetch, options })),
  );
  assert.equal(primary.stats.calls, 5);
});

test("an error or a stream inside an SDK's withResponse() is noticed", async () => {
  const { run, primary, upstream } = rig();
  const create =
    (stream) =>
    ({ target, options }) =>
      sdks
        .openai(target.baseURL, upstream)
        .chat.completions.create({ model: 'm', messages, stream }, options)
        .withResponse();
  primary.queue('error_event');
  assert.deepEqual(trail((await run(create(false))).report), ['primary overloaded', 'backup ok']);
  await assert.rejects(run(create(true)), /policy\.stream/);
});

test("an SDK's page of results is a value, though it can be iterated", async () => {
  const { run, upstream } = rig();
  assert.deepEqual((await run(({ target }) => sdks.openai(target.baseURL, upstream).models.list())).value.data, []);
});

test("with no hook, a caller's signal still cancels, and keeps no listener", async () => {
  const { run, clock, assertNothingLeaks } = rig({ onEvent: undefined });
  const caller = new AbortController();
  const { signal } = caller;
  await run(() => 1, { signal });
  await run(({ number }) => (number === 1 ? new Response('', { status: 529 }) : 1), { signal });
  assert.equal(getEventListeners(signal, 'abort').length, 0);

  let given;
  clock.setTimeout(() => caller.abort('why'), 100);
  const hang = (attempt) => {
    given = attempt.signal;
    return new Promise(() => {});
  };
  assert.deepEqual([await rejection(run(hang, { signal })), given.reason], ['why', 'why']);
  await assertNothingLeaks();
});

test("a returned completion is judged by its finish reason, and by MiniMax's status", async () => {
  const { run } = rig({ fallbackOn: ['content_filter'] });
  const completion = (finish_reason) => ({
    object: 'chat.completion',
    choices: [{ message: { content: 'Hi' }, finish_reason }],
    usage: { prompt_tokens: 3, completion_tokens: 1 },
  });
  const spent = { choices: null, base_resp: { status_code: 1008, status_msg: 'insufficient balance' } };
  for (const [first, failure] of [
    [completion('content_filter'), 'content_filter'],
    [spent, 'quota'],
  ]) {
    const { attempts } = (await run({ primary: () => first, backup: () => completion('stop') })).report;
    assert.deepEqual([attempts[0].class, attempts[1].tokens], [failure, { input: 3, output: 1 }]);
  }
});
