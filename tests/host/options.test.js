import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { createPolicy } from 'llm-breakwater';
import { rig } from './support/rig.js';

const target = (fields) => ({ targets: [{ name: 'a', ...fields }] });

for (const [options, message] of [
  [{ deadlineMS: 5000 }, /unknown option deadlineMS.*5000/],
  [{ retry: { attemps: 3 } }, /retry\.attemps.*3/],
  [{ deadlineMs: 0 }, /deadlineMs.*0/],
  [{ deadlineMs: -1 }, /deadlineMs.*-1/],
  [{ deadlineMs: Number.NaN }, /deadlineMs.*NaN/],
  [{ deadlineMs: Infinity }, /deadlineMs.*Infinity/],
  [{ deadlineMs: '5000' }, /deadlineMs.*"5000"/],
  [{ deadlineMs: 1000, attemptMs: 2000 }, /attemptMs \(2000\).*deadlineMs \(1000\)/],
  [{ retry: 3 }, /retry.*3/],
  [{ retry: { attempts: 1.5 } }, /retry\.attempts.*1\.5/],
  [{ retry: { baseMs: 10, capMs: 5 } }, /retry\.baseMs.*retry\.capMs/],
  [{ breaker: { failures: 0 } }, /breaker\.failures.*0/],
  [{ hedge: 'yes' }, /hedge.*"yes"/],
  [{ afterOutput: 'continue' }, /afterOutput.*restart.*"continue"/],
  [{ fallbackOn: ['overload'] }, /fallbackOn\[0\].*"overload"/],
  [{ needs: 'vision' }, /needs.*"vision"/],
  [{ accept: true }, /accept.*true/],
  [{ signal: new AbortController() }, /signal.*AbortSignal/],
  [{ limits: { inputTokens: () => 1 } }, /limits\.inputTokens.*function/],
  [{ targets: {} }, /targets.*array/],
  [{ targets: [null] }, /targets\[0\].*null/],
  [{ targets: [{}] }, /targets\[0\].*name/],
  [{ targets: [{ name: 'a' }, { name: 'a' }] }, /"a"/],
  [{ ...target(), chain: ['b'] }, /chain.*"b"/],
  [{ ...target(), chain: [] }, /chain/],
  [{ ...target(), chain: ['a', 'a'] }, /chain.*"a"/],
  [target({ baseUrl: 'https://a.test' }), /targets\[0\]\.baseUrl/],
  [target({ baseURL: 'localhost:8080' }), /targets\[0\]\.baseURL.*localhost:8080/],
  [target({ apiKey: undefined }), /targets\[0\]\.apiKey.*"a".*not set/],
  [target({ apiKey: ' ' }), /targets\[0\]\.apiKey.*not set/],
  [target({ headers: { 'x-key': undefined } }), /targets\[0\]\.headers\.x-key.*not set/],
  [target({ format: 'openai' }), /targets\[0\]\.format.*openai-chat/],
  [target({ can: ['images'] }), /targets\[0\]\.can\[0\].*"images"/],
  [target({ weight: -1 }), /targets\[0\]\.weight.*-1/],
  [target({ maxConcurrent: 0 }), /targets\[0\]\.maxConcurrent.*0/],
  [target({ price: { inputPerMTok: 1 } }), /targets\[0\]\.price.*outputPerMTok/],
  [{ targets: Array.from({ length: 1000 }, (_, index) => ({ name: `t${index}` })) }, /targets/],
  [null, /options.*null/],
]) {
  test(`a wrong option is refused at once: ${inspect(options, { depth: 3, breakLength: Infinity, compact: true, maxArrayLength: 2 })}`, () => {
    assert.throws(() => createPolicy(options), { message });
  });
}

test('with, run and stream check their options too, and send nothing', async () => {
  const { policy, opener, calls } = rig();
  assert.throws(() => policy.with({ idleMs: 0 }), /idleMs.*0/);
  assert.throws(() => policy.with({ targets: [] }), /targets/);
  assert.throws(() => policy.stream(opener(), { afterOuptut: 'restart' }), /afterOuptut/);
  await assert.rejects(policy.run(opener(), { timeout: 5 }), /timeout.*5/);
  assert.throws(() => policy.forceOpen('primry'), /primry/);
  assert.deepEqual(calls(), [0, 0]);
});

test('a key is not quoted when the option that holds it is wrong', () => {
  const key = 'sk-secret';
  const wrong = [{ apiKey: key }, target({ apikey: key }), target({ token: key }), target({ apiKey: `${key}\nmore` })];
  wrong.push(target({ baseURL: `https://me:${key}@a.test` }), target({ baseURL: `a.test/v1?key=${key}` }));
  for (const options of wrong) {
    assert.throws(
      () => createPolicy(options),
      (error) => !inspect(error).includes(key),
    );
  }
});

test('options cascade from the policy to with to the call, and nested ones merge', async () => {
  const { policy, clock, primary, opener } = rig({ backup: false, deadlineMs: 9000, retry: { attempts: 2 } });
  const child = policy.with({ deadlineMs: 8000, retry: { baseMs: 1 } });
  const timeLeft = async (from, options) => (await from.run(({ remainingMs }) => remainingMs, options)).value;
  const seen = [timeLeft(policy), timeLeft(child, { deadlineMs: undefined }), timeLeft(child, { deadlineMs: 7000 })];
  assert.deepEqual(await Promise.all(seen), [9000, 8000, 7000]);
  primary.set({ fault: 529 });
  await assert.rejects(clock.run(child.run(opener())));
  assert.equal(primary.stats.calls, 2);
});

test('a policy stays usable after any number of wrong options', async () => {
  const policy = createPolicy();
  for (let idleMs = -1; idleMs > -500; idleMs--) assert.throws(() => policy.with({ idleMs }), /idleMs/);
  assert.equal((await policy.run(() => 1)).value, 1);
});
