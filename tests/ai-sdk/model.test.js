import assert from 'node:assert/strict';
import { test } from 'node:test';
import { generateText, Output, stepCountIs, streamText, tool } from 'ai';
import { createPolicy, PolicyError } from 'llm-breakwater';
import { restartable, wrapModels } from 'llm-breakwater/ai-sdk';
import { virtualClock } from 'llm-breakwater/testing';
import { z } from 'zod';
import { readChat, readText, rig, VENDORS, wholeAnswer } from './rig.js';

const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }];
const reportOf = (result) => result.providerMetadata.breakwater;
const weatherCall = { text: 'Let me look.', toolCalls: [{ name: 'weather', arguments: { city: 'Lisbon' } }] };
const weatherTool = (runs) =>
  tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => runs.push(city) && 'sunny' });

for (const vendor of Object.keys(VENDORS)) {
  test(`a healthy ${vendor} stream has the same parts as without the wrapper`, async () => {
    const { model, models } = rig({ vendors: [vendor, 'chat'], a: { answer: weatherCall } });
    const partsOf = async (each) => {
      const parts = await Array.fromAsync((await each.doStream({ prompt })).stream);
      return parts.map(({ type, delta, input, finishReason }) => [type, delta, input, finishReason]);
    };
    assert.deepEqual(await partsOf(model), await partsOf(models.a));
  });

  test(`overload on ${vendor} has one class, as a status or inside a 200, and the provider's words are kept`, async () => {
    for (const fault of [
      'overloaded',
      ...['before_content', 'after_content'].map((at) => ({ type: 'error_event', error: 'overloaded', at })),
    ]) {
      const { model } = rig({ vendors: [vendor, 'chat'], a: { fault }, retry: { attempts: 1 } });
      const [error] = (await readText({ model })).errors;
      assert.equal(error.class, 'overloaded', JSON.stringify(fault));
      assert.match(error.cause.responseBody ?? error.cause.body, /overload|unavailable/i);
    }
  });

  test(`a filtered ${vendor} answer keeps its finish reason, and goes to no other model`, async () => {
    for (const text of ['', 'Well, first']) {
      const { model, b } = rig({ vendors: [vendor, 'chat'], a: { answer: { text, finish: 'content_filter' } } });
      const whole = await generateText({ model, prompt: 'Hi' });
      const streamed = await readText({ model });
      assert.deepEqual([whole.finishReason, await streamed.result.finishReason], ['content-filter', 'content-filter']);
      assert.deepEqual([reportOf(whole).complete, streamed.report.complete, b.stats.calls], [false, false, 0]);
    }
  });
}

test('a stream that fell back has one preamble, and the name and usage of the model that answered', async () => {
  const { model } = rig({ vendors: ['claude', 'gemini'], a: { fault: { type: 'cut', at: 'before_content' } } });
  const parts = await Array.fromAsync((await model.doStream({ prompt })).stream);
  assert.equal(parts.filter(({ type }) => type === 'stream-start').length, 1);
  assert.equal(parts.filter(({ type }) => type === 'text-start').length, 1);
  const { result, report } = await readText({ model });
  assert.equal((await result.response).modelId, 'gemini-2.5-flash');
  assert.equal(report.attempts.at(-1).tokens.output, 6);
  assert.equal((await generateText({ model, prompt: 'Hi' })).response.modelId, 'gemini-2.5-flash');
});

test("the SDK stacks no retries on the policy's", async () => {
  for (const call of [generateText, async (options) => Promise.reject((await readText(options)).errors[0])]) {
    const { model, a, b } = rig({ a: { fault: 'overloaded' }, b: { fault: 500 }, retry: { attempts: 3, baseMs: 1 } });
    await assert.rejects(call({ model, prompt: 'Hi' }), { name: 'PolicyError', class: 'overloaded' });
    assert.equal(a.stats.calls + b.stats.calls, 3);
  }
});

test("a mistyped first model is loud, and a fallback's 400 does not hide the first cause", async () => {
  const typo = rig({ a: { fault: 'model_not_found' } });
  await assert.rejects(generateText({ model: typo.model, prompt: 'Hi' }), { class: 'model_not_found' });
  assert.equal(typo.b.stats.calls, 0);
  const { model } = rig({ a: { fault: 'overloaded' }, b: { fault: 'invalid_request' } });
  await assert.rejects(generateText({ model, prompt: 'Hi' }), (error) => error.cause.statusCode === 529);
});

test('a rate-limited model is passed over until its stated time', async () => {
  const clock = virtualClock();
  const { model, a } = rig({ clock });
  a.queue({ type: 'rate_limited', retryAfterMs: 30_000 });
  const servedBy = async () => reportOf(await clock.run(generateText({ model, prompt: 'Hi' }))).servedBy;
  assert.deepEqual([await servedBy(), await servedBy(), a.stats.calls], ['b', 'b', 1]);
  await clock.advance(35_000);
  assert.equal(await servedBy(), 'a');
});

test('the rate-limit headers of good replies spill calls before any 429', async () => {
  for (const call of [generateText, readText]) {
    const clock = virtualClock();
    const { model, a, b } = rig({ clock, a: { rateLimit: { requests: 3 } } });
    for (let count = 0; count < 6; count++) await clock.run(call({ model, prompt: 'Hi' }));
    assert.ok(a.stats.calls <= 3 && b.stats.calls >= 3, `${a.stats.calls} calls`);
  }
});

test('a failure in the second step of a tool loop does not run the tool again', async () => {
  for (const streams of [false, true]) {
    const { model, a, b } = rig({ a: { answer: weatherCall } });
    a.queue(null, 'overloaded');
    const runs = [];
    const options = { model, prompt: 'Hi', tools: { weather: weatherTool(runs) }, stopWhen: stepCountIs(3) };
    const result = streams ? streamText(options) : await generateText(options);
    assert.deepEqual([await result.text, runs], [wholeAnswer('b'), ['Lisbon']]);
    assert.match(b.requests[0].text, /sunny/);
    assert.equal(b.requests[0].body.tools[0].function.name, 'weather');
  }
});

test('a restart in the second step keeps the first on the page, and its tool runs once', async () => {
  const { model, a } = rig({ a: { answer: ({ number }) => (number === 1 ? weatherCall : wholeAnswer('a')) } });
  a.queue(null, 'cut', 'cut');
  const runs = [];
  const options = { ...restartable(model), tools: { weather: weatherTool(runs) }, stopWhen: stepCountIs(3) };
  const { text, parts, result } = await readChat(options);
  assert.deepEqual([text, runs], [weatherCall.text + wholeAnswer('b'), ['Lisbon']]);
  assert.equal(parts.find(({ type }) => type === 'tool-weather').output, 'sunny');
  assert.equal((await result.steps).length, 2);
});

test('a tool call that meets the output cap is not run', async () => {
  const { model } = rig({ vendors: ['chat', 'chat'], a: { answer: { ...weatherCall, finish: 'length' } } });
  const runs = [];
  const options = { model, prompt: 'Hi', tools: { weather: weatherTool(runs) } };
  assert.equal((await readText(options)).thrown.class, 'incomplete');
  assert.equal((await generateText(options)).finishReason, 'length');
  assert.deepEqual(runs, []);
});

test('structured output comes whole from a fallback and after a restart', async () => {
  const answer = (city) => JSON.stringify({ city, note: 'a fine place by the sea' });
  const { model, a } = rig({
    vendors: ['chat', 'gemini'],
    a: { answer: answer('Lisbon') },
    b: { answer: answer('Porto') },
  });
  const options = { prompt: 'Hi', output: Output.object({ schema: z.object({ city: z.string(), note: z.string() }) }) };
  a.queue('overloaded', 'cut', 'cut');
  assert.equal((await generateText({ model, ...options })).output.city, 'Porto');
  assert.equal((await streamText({ ...restartable(model), ...options }).output).city, 'Porto');
});

test('a restartable model whose transform was left out fails instead of splicing', async () => {
  const { model, b } = rig({ a: { fault: 'cut' } });
  const { thrown } = await readText({ model: restartable(model).model });
  assert.deepEqual([thrown.class, b.stats.calls], ['incomplete', 0]);
});

test('a restart that finds no model takes the text back, and ends in the last resort or an error', async () => {
  const faults = { a: { fault: 'cut' }, b: { fault: 'overloaded' }, retry: { attempts: 3, baseMs: 1 } };
  const rescued = await readChat(restartable(rig({ ...faults, lastResort: () => 'Sorry.' }).model));
  assert.deepEqual([rescued.text, await rescued.result.text], ['Sorry.', 'Sorry.']);
  assert.ok((await readChat(restartable(rig(faults).model))).error);
});

test('pings that the provider package hides keep a thinking model alive, and raw chunks come only if asked for', async () => {
  const clock = virtualClock();
  const { model } = rig({ clock, idleMs: 2000, a: { firstTokenMs: 20_000, pingMs: 1000 } });
  const read = async (options) => Array.fromAsync((await model.doStream({ prompt, ...options })).stream);
  const parts = await clock.run(read());
  assert.equal(reportOf(parts.at(-1)).outcome, 'primary');
  assert.ok(!parts.some(({ type }) => type === 'raw'));
  assert.ok((await clock.run(read({ includeRawChunks: true }))).some(({ type }) => type === 'raw'));
});

test('a server that never marks its end is whole where its target says so', async () => {
  const a = { fault: { type: 'quiet_end', at: 'before_end' } };
  const { model } = rig({ vendors: ['chat', 'chat'], a, targets: [{ endMarker: 'optional' }] });
  const { text, result } = await readText({ model });
  assert.deepEqual([text, await result.finishReason], [wholeAnswer('a'), 'stop']);
});

test('a late stream is overtaken, the loser is cancelled and both are in the report', async () => {
  const clock = virtualClock();
  const { model, a } = rig({ clock, a: { firstTokenMs: 300 }, b: { firstTokenMs: 300 } });
  for (let count = 0; count < 20; count++) await clock.run(readText({ model }));
  a.queue('hang');
  const { report } = await clock.run(readText({ model }));
  const attempts = report.attempts.map((attempt) => [attempt.class, attempt.hedge]);
  assert.deepEqual(attempts, [
    ['cancelled', false],
    ['ok', true],
  ]);
  assert.equal(a.stats.open, 0);
});

test('an abort, before or during an answer, and a reader that leaves, all close the upstream call', async () => {
  const clock = virtualClock();
  const { model, a, b } = rig({ clock, a: { tokenMs: 1000 } });
  const reason = new Error('stop');
  const isReason = (error) => error === reason;
  await assert.rejects(model.doGenerate({ prompt, abortSignal: AbortSignal.abort(reason) }), isReason);
  assert.equal(a.stats.calls, 0);

  const controller = new AbortController();
  const whole = assert.rejects(model.doGenerate({ prompt, abortSignal: controller.signal }), isReason);
  const aborted = await clock.run(model.doStream({ prompt, abortSignal: controller.signal }));
  const left = await clock.run(model.doStream({ prompt }));
  assert.equal(a.stats.open, 3);
  controller.abort(reason);
  await Promise.all([whole, assert.rejects(Array.fromAsync(aborted.stream), isReason), left.stream.cancel()]);
  await clock.advance(0);
  assert.deepEqual([a.stats.open, b.stats.calls, clock.pending], [0, 0, 0]);
});

test('a slow reader is not taken for a silent provider', async () => {
  const clock = virtualClock();
  const { model } = rig({ clock, idleMs: 1000, a: { tokenMs: 10 } });
  const { stream } = await clock.run(model.doStream({ prompt }));
  await clock.advance(10_000);
  assert.equal(reportOf((await clock.run(Array.fromAsync(stream))).at(-1)).outcome, 'primary');
});

test("a key in the call's headers goes to the first model alone", async () => {
  const { model, a, b } = rig({ a: { fault: 'overloaded' } });
  await generateText({ model, prompt: 'Hi', headers: { 'X-Api-Key': 'secret', 'x-trace': '1' } });
  const [first, second] = [a, b].map(({ requests }) => new Headers(requests[0].headers));
  assert.deepEqual([first.get('x-api-key'), second.get('x-api-key'), second.get('x-trace')], ['secret', null, '1']);
});

test('a URL is passed on only if every model can fetch it', async () => {
  const { policy, models } = rig();
  const urlsOf = (other) => wrapModels(policy, { a: models.a, b: other }).supportedUrls;
  assert.deepEqual(Object.keys(await urlsOf(models.b)), ['image/*']);
  assert.deepEqual(await urlsOf(Object.create(models.b, { supportedUrls: { value: {} } })), {});
});

test('a policy with no targets retries one model, and says what a chain needs', async () => {
  const { models, a } = rig();
  const policy = createPolicy({ retry: { baseMs: 1 } });
  a.queue(500);
  const result = await generateText({ model: wrapModels(policy, { any: models.a }), prompt: 'Hi' });
  assert.equal(reportOf(result).outcome, 'retried');
  assert.throws(() => wrapModels(policy, models), /targets: \[\{ name: "a" \}, \{ name: "b" \}\]/);
});

test('the order is that of the chain, and a target without a model is left out', async () => {
  const { policy, models } = rig({ a: { fault: 'overloaded' }, retry: { attempts: 1 } });
  assert.equal(wrapModels(policy, models, { chain: ['b', 'a'] }).modelId, 'gpt-4o');
  const result = await generateText({ model: wrapModels(policy, { b: models.b }), prompt: 'Hi' });
  assert.equal(reportOf(result).outcome, 'primary');
});

test('wrong arguments are refused at once, by name', async () => {
  const { policy, models, model } = rig();
  assert.throws(() => wrapModels(policy, { c: models.a }), /no target is named "c"; the targets are: a, b/);
  assert.throws(() => wrapModels(policy, { a: 'openai/gpt-5' }), /models\.a must be a provider's language model/);
  assert.throws(() => wrapModels(policy, { a: { doStream() {}, specificationVersion: 'v2' } }), /v2, not v4/);
  assert.throws(() => wrapModels(policy, models.a), /a model for each target/);
  assert.throws(() => wrapModels(policy, {}), /a model for each target/);
  assert.throws(() => wrapModels({}, models), /policy must be/);
  assert.throws(() => wrapModels(policy, models, { deadline: 5 }), /deadline/);
  assert.throws(() => restartable(models.a), /that wrapModels has returned/);
  const providerOptions = { breakwater: { keys: 'k' } };
  await assert.rejects(
    generateText({ model, prompt: 'Hi', providerOptions }),
    (error) => !(error instanceof PolicyError) && /keys/.test(error.message),
  );
});
