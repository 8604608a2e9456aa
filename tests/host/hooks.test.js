import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FORMATS, messages } from './support/requests.js';
import { rejection, rig, trail } from './support/rig.js';

const never = () => new Promise(() => {});
const buggy = () => {
  throw new Error('a bug in the hook');
};
const long = { messages: [{ role: 'user', content: 'word '.repeat(4000) }, ...messages] };
const keepLast = (body) => ({ ...body, messages: body.messages.slice(-1) });

test('a rejected answer is tried once more on its target, then on the next, and says nothing of health', async () => {
  const { ask, policy } = rig({ accept: async ({ choices }) => choices[0].message.content.startsWith('backup') });
  for (let call = 0; call < 6; call++) {
    assert.deepEqual(trail((await ask()).report), ['primary rejected', 'primary rejected', 'backup ok']);
  }
  assert.equal(policy.stats().targets.primary.breaker, 'closed');
});

test('an answer that accept rejects never reaches the client', async () => {
  const { status, text } = await rig({ accept: () => false }).ask();
  assert.ok(status >= 400);
  assert.equal(JSON.parse(text).error.type, 'rejected');
});

test('what accept throws is the cause of the failure', async () => {
  const error = await rejection(rig().run(() => 1, { accept: buggy }));
  assert.deepEqual([error.class, error.cause.message], ['rejected', 'a bug in the hook']);
});

test('accept does not judge a listing or an embedding', async () => {
  const { policy, clock, primary } = rig({ accept: () => false });
  assert.equal((await clock.run(policy.fetch(`${primary.baseURL}/models`))).status, 200);
  const init = { method: 'POST', body: '{"model":"e","input":"a"}' };
  assert.equal((await clock.run(policy.fetch(`${primary.baseURL}/embeddings`, init))).status, 200);
});

test('each attempt is rewritten from the original request, for its own target', async () => {
  const rewrite = (body, { name }) => void body.messages.push({ role: 'user', content: name });
  const { ask, primary, backup } = rig({ rewrite, backup: { rewrite: async (body) => ({ ...body, seed: 1 }) } });
  primary.set({ fault: 500 });
  await ask();
  assert.deepEqual(primary.requests[1].body.messages, [...messages, { role: 'user', content: 'primary' }]);
  assert.deepEqual(backup.requests[0].body, { model: 'small', messages, stream: false, seed: 1 });
});

test('a bug in rewrite sends nothing, and the report leads to it', async () => {
  const { ask, calls } = rig({ rewrite: buggy });
  assert.equal((await ask()).report.error.cause.message, 'a bug in the hook');
  assert.deepEqual(calls(), [0, 0]);
});

for (const format of FORMATS) {
  test(`${format}: a request that overflows goes only to a target with room`, async () => {
    for (const [contextTokens, expected] of [
      [200_000, [1, 1]],
      [4000, [1, 0]],
      [undefined, [1, 0]],
    ]) {
      const { ask, primary, calls } = rig({ primary: { contextTokens: 8000 }, backup: { contextTokens } });
      primary.set({ fault: 'context_length' });
      await ask({ format });
      assert.deepEqual(calls(), expected);
    }
  });
}

test('shrink gives the same target a smaller request, and the report says so', async () => {
  const { ask, primary } = rig({ shrink: keepLast });
  primary.queue('context_length');
  const { report } = await ask(long);
  assert.deepEqual([trail(report), report.attempts[1].shrunk], [['primary context_length', 'primary ok'], true]);
  assert.deepEqual(primary.requests[1].body.messages, messages);
});

test('shrink cuts a request for a small fallback before it is sent', async () => {
  const { ask, primary, backup } = rig({ shrink: keepLast, backup: { contextTokens: 1000 } });
  primary.set({ fault: 529 });
  await ask(long);
  assert.deepEqual(backup.requests[0].body, { model: 'small', messages, stream: false });
});

test("a shrink that cuts nothing, or fails, leaves the provider's own error", async () => {
  for (const shrink of [(body) => body, () => undefined, buggy]) {
    const { ask, primary, calls } = rig({ shrink });
    primary.set({ fault: 'context_length' });
    assert.deepEqual([(await ask(long)).status, calls()], [400, [1, 0]]);
  }
});

test('in run, the attempt carries the request as shrink has cut it', async () => {
  const { run, opener, primary } = rig({ shrink: keepLast });
  primary.queue('context_length');
  await run((attempt) => opener(attempt.request)(attempt), { request: long });
  assert.deepEqual(
    primary.requests.map(({ body }) => body.messages.length),
    [2, 1],
  );
});

test('consent is asked once, and only before a degraded target is used', async () => {
  const asked = [];
  const { ask, primary, backup } = rig({ consent: ({ from, to }) => asked.push([from.name, to.name]) > 0 });
  await ask();
  primary.set({ fault: 529 });
  backup.queue(500);
  assert.equal((await ask()).report.servedBy, 'backup');
  assert.deepEqual(asked, [['primary', 'backup']]);
});

test('without consent the fallback gets nothing', async () => {
  for (const consent of [() => false, buggy]) {
    const { ask, primary, calls } = rig({ consent });
    primary.queue(529);
    assert.deepEqual([(await ask()).report.outcome, calls()], ['retried', [2, 0]]);
  }
});

for (const [fault, fallsBack, usesTemplate] of [
  ['auth', false, false],
  ['model_not_found', false, false],
  ['invalid_request', false, false],
  ['quota', true, false],
]) {
  test(`${fault} ${fallsBack ? 'moves' : 'does not move'} down the chain by default`, async () => {
    const { ask, primary, calls } = rig({ lastResort: () => new Response('template') });
    primary.set({ fault });
    assert.deepEqual([(await ask()).text === 'template', calls()], [usesTemplate, [1, fallsBack ? 1 : 0]]);
  });
}

test('fallbackOn lets a further class move down the chain', async () => {
  const { ask, primary } = rig({ fallbackOn: ['auth'] });
  primary.set({ fault: 'auth' });
  assert.deepEqual(trail((await ask()).report), ['primary auth', 'backup ok']);
});

for (const fault of ['auth', 'model_not_found', 'context_length', 'invalid_request']) {
  test(`a fallback's own ${fault} does not cost the call its retry`, async () => {
    const { ask, primary, backup } = rig();
    primary.queue(529);
    backup.set({ fault });
    assert.deepEqual(trail((await ask()).report), ['primary overloaded', `backup ${fault}`, 'primary ok']);
  });
}

for (const format of FORMATS.filter((format) => format !== 'ollama')) {
  for (const stream of [false, true]) {
    test(`${format}: a filtered ${stream ? 'stream' : 'answer'} is handed back as it was sent`, async () => {
      for (const text of ['', 'so far']) {
        const { ask, primary, calls } = rig();
        primary.set({ answer: { text, finish: 'content_filter' } });
        const reply = await ask({ format, stream });
        assert.deepEqual([reply.status, reply.error, calls()], [200, undefined, [1, 0]]);
        assert.match(reply.text, /content_filter|refusal|SAFETY/);
        assert.deepEqual(trail(reply.report), ['primary content_filter']);
      }
    });
  }
}

test('one template Response serves every failed call, flagged as degraded', async () => {
  const template = Response.json({ sorry: true });
  const { ask, primary, backup } = rig({ lastResort: () => template });
  for (const fake of [primary, backup]) fake.set({ fault: 529 });
  for (let call = 0; call < 3; call++) {
    const { text, response } = await ask();
    const disclosed = ['outcome', 'degraded'].map((name) => response.headers.get(`breakwater-${name}`));
    assert.deepEqual([text, disclosed], ['{"sorry":true}', ['last_resort', 'true']]);
  }
});

test('the last resort is not used during a mere backoff', async () => {
  const { run, primary } = rig({ backup: false, lastResort: () => 'template' });
  primary.queue(529, 500);
  assert.equal((await run()).report.outcome, 'retried');
});

test('the last resort gets the error, and has time inside the deadline', async () => {
  const { run, elapsed } = rig({ deadlineMs: 10_000 });
  assert.equal((await run(never, { lastResort: (error) => error.class })).value, 'deadline');
  assert.ok(elapsed() < 10_000);
});

test('a last resort that throws does not hide the first cause', async () => {
  const { run, primary } = rig({ backup: false, lastResort: buggy });
  primary.set({ fault: 529 });
  await assert.rejects(run(), { class: 'overloaded' });
});

test('in fetch, a last resort that is no Response is named as the mistake', async () => {
  const { ask, primary } = rig({ backup: false, lastResort: () => 'text' });
  primary.set({ fault: 529 });
  assert.match((await ask()).text, /lastResort must return a Response/);
});

for (const [hook, fault] of Object.entries({
  accept: null,
  rewrite: null,
  consent: 529,
  shrink: 'context_length',
  lastResort: 'hang',
})) {
  test(`a hook that hangs, here ${hook}, cannot outlast the deadline`, async () => {
    const { ask, primary, elapsed, assertNothingLeaks } = rig({
      deadlineMs: 5000,
      [hook]: never,
      chain: hook === 'consent' ? null : ['primary'],
    });
    primary.set({ fault });
    assert.equal((await ask()).report.outcome, 'failed');
    assert.ok(elapsed() <= 5000);
    await assertNothingLeaks();
  });
}
