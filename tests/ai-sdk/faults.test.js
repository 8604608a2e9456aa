import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { generateText, stepCountIs, tool } from 'ai';
import { PolicyError } from 'llm-breakwater';
import { restartable, wrapModels } from 'llm-breakwater/ai-sdk';
import { virtualClock } from 'llm-breakwater/testing';
import { z } from 'zod';
import { readChat, readText, rig, VENDORS, wholeAnswer } from './rig.js';

const FAULTS = ['error_event', 'stall', 'cut', 'quiet_end'];
const vendorNames = Object.keys(VENDORS);

for (const [place, vendor] of vendorNames.entries()) {
  const vendors = [vendor, vendorNames[(place + 1) % vendorNames.length]];
  const broken = (fault, options) => {
    const clock = virtualClock();
    return { clock, ...rig({ vendors, clock, idleMs: 5000, a: { fault, tokenMs: 10 }, ...options }) };
  };

  test(`a real socket that drops under ${vendor} ends in a restart`, async (t) => {
    const { policy, models, a } = rig({ vendors, a: { fault: 'cut', tokenMs: 5 } });
    const { baseURL, close } = await a.listen();
    t.after(close);
    const model = wrapModels(policy, { ...models, a: VENDORS[vendor]({ baseURL, apiKey: 'test' }) });
    const { text, result } = await readChat(restartable(model));
    const [first] = (await result.providerMetadata).breakwater.attempts;
    assert.deepEqual([text, first.class], [wholeAnswer('b'), 'network']);
  });

  for (const type of FAULTS) {
    describe(`${type} on ${vendor}, with ${vendors[1]} behind it`, () => {
      test('before content, the fallback gives one whole stream', async () => {
        const { model, clock, a } = broken({ type, at: 'before_content' });
        const { text, report, errors } = await clock.run(readText({ model }));
        assert.deepEqual([text, errors, report.outcome, report.servedBy], [wholeAnswer('b'), [], 'fallback', 'b']);
        assert.notEqual(report.attempts[0].class, 'ok');
        await clock.advance(1000);
        assert.deepEqual([a.stats.open, clock.pending], [0, 0]);
      });

      test('in a whole call, the fallback gives the answer', async () => {
        const { model, clock } = broken({ type });
        const { text, providerMetadata } = await clock.run(generateText({ model, prompt: 'Hi' }));
        assert.deepEqual([text, providerMetadata.breakwater.servedBy], [wholeAnswer('b'), 'b']);
      });

      test('after content, textStream throws and nothing is spliced, even if restart was asked for', async () => {
        const { model, clock, a, b } = broken({ type }, { afterOutput: 'restart' });
        const { text, thrown, errors, result } = await clock.run(readText({ model }));
        assert.ok(thrown instanceof PolicyError, String(thrown));
        assert.deepEqual(errors, [thrown]);
        assert.ok(wholeAnswer('a').startsWith(text) && text !== '');
        await assert.rejects(Promise.resolve(result.text));
        assert.deepEqual([a.stats.calls, b.stats.calls, thrown.report.complete], [1, 0, false]);
      });

      test('after content, a chat page gets an error', async () => {
        const { model, clock } = broken({ type });
        assert.ok((await clock.run(readChat({ model }))).error);
      });

      test('after content, a partial answer is flagged', async () => {
        const { model, clock } = broken({ type }, { afterOutput: 'partial' });
        const { text, parts, result } = await clock.run(readChat({ model }));
        const { outcome, complete } = (await result.providerMetadata).breakwater;
        assert.deepEqual([await result.finishReason, outcome, complete], ['interrupted', 'partial', false]);
        assert.ok(wholeAnswer('a').startsWith(text) && text !== '');
        assert.equal(parts.at(-1).state, 'done');
      });

      test('after content, a restart leaves one whole answer on the page and on the server', async () => {
        const { model, clock } = broken({ type });
        const { text, shown, error, result } = await clock.run(readChat(restartable(model)));
        assert.deepEqual([text, error, await result.text], [wholeAnswer('b'), undefined, wholeAnswer('b')]);
        assert.ok(shown.some((each) => each.includes('a-1')));
        assert.ok(!shown.some((each) => each.includes('a-') && each.includes('b-')));
        assert.doesNotMatch(JSON.stringify(await result.responseMessages), /a-1|breakwater\.reset/);
      });

      test('in a tool call, the tool runs once, with whole input', async () => {
        const call = (city) => ({ text: 'Let me look it up.', toolCalls: [{ name: 'weather', arguments: { city } }] });
        const { model, clock, a, b } = broken({ type, at: 'mid_tool_call' });
        a.set({ answer: call('Lisbon, in Portugal') });
        b.set({ answer: call('Porto, in Portugal') });
        const runs = [];
        const weather = tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => runs.push(city) });
        const request = { tools: { weather }, stopWhen: stepCountIs(1) };

        const failed = await clock.run(readChat({ model, ...request }));
        assert.ok(failed.error && !failed.parts.some(({ type }) => type.startsWith('tool-')));
        assert.deepEqual(runs, []);
        await clock.run(readChat({ ...restartable(model), ...request }));
        assert.deepEqual(runs, ['Porto, in Portugal']);
      });
    });
  }
}
