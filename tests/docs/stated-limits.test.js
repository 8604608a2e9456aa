// What docs/limits.md says is not done. When one of these fails, the page has a line to lose.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { GoogleGenAI } from '@google/genai';
import { createPolicy } from 'llm-breakwater';
import { clients } from '../host/support/clients.js';
import { messages, post, rawRequest } from '../host/support/requests.js';
import { rig, trail } from '../host/support/rig.js';

test('fetch refuses a chain of two wire formats', () => {
  const { policy } = rig({ primary: { format: 'anthropic' }, backup: { format: 'gemini' } });
  assert.throws(() => policy.fetch, /one format/);
});

test("Google's retryOptions multiply the policy's attempts", async () => {
  const { policy, primary, clock } = rig({ backup: false, retry: { attempts: 1 } });
  primary.set({ fault: 503 });
  const retryOptions = { attempts: 2, initialDelay: 0.001 };
  const httpOptions = {
    baseUrl: primary.origin,
    fetch: (...request) => clock.run(policy.fetch(...request)),
    retryOptions,
  };
  const { models } = new GoogleGenAI({ apiKey: 'test', httpOptions });
  await assert.rejects(models.generateContent({ model: 'big', contents: 'Hello' }));
  assert.equal(primary.stats.calls, 2);
});

test("an SDK's iterable hides pings that its Response shows", async () => {
  const { chat, primary, upstream } = rig({ backup: false, idleMs: 10_000, retry: { attempts: 1 } });
  primary.set({ firstTokenMs: 30_000, pingMs: 1000 });
  const open = ({ options }) =>
    clients.anthropic.ask({ origin: primary.origin, fetch: upstream, model: 'big', stream: true, options });
  assert.equal((await chat({}, open)).error.class, 'timeout');
  assert.equal((await chat({}, (attempt) => open(attempt).asResponse())).report.outcome, 'primary');
});

test('accept is not applied to streams', async () => {
  const { ask, chat } = rig({ accept: () => false });
  const reports = [(await ask({ stream: true })).report, (await chat()).report];
  assert.deepEqual(reports.map(trail), [['primary ok'], ['primary ok']]);
});

test('a 200 with JSON of an unknown shape passes as ok', async () => {
  const { report } = await rig({ fetch: async () => Response.json({ outcome: 'sorry' }) }).ask();
  assert.deepEqual(trail(report), ['primary ok']);
});

test('a body has no BYOB reader', async () => {
  const { policy, primary, clock } = rig();
  const [url, request] = rawRequest('openai-chat', primary.origin);
  const { body } = await clock.run(policy.fetch(url, post(request)));
  assert.throws(() => body.getReader({ mode: 'byob' }), TypeError);
});

test('limits in run need the request', async () => {
  const policy = createPolicy({ limits: { inputTokens: 1 } });
  assert.equal((await policy.run(() => 'sent')).value, 'sent');
  await assert.rejects(
    policy.run(() => 'sent', { request: { messages } }),
    { class: 'limit' },
  );
});
