import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { createPolicy } from 'llm-breakwater';
import { askSdk } from './support/clients.js';
import { answerOf, CALLER_KEY, FORMATS, PROMPT, post, rawRequest } from './support/requests.js';
import { listening, readReply, rejection, rig, serve, trail } from './support/rig.js';

const SECRET_HEADERS = Object.fromEntries(
  'authorization x-api-key api-key x-goog-api-key cookie openai-organization cf-aig-authorization x-tenant referer'
    .split(' ')
    .map((name) => [name, `secret-${name}`]),
);
const everythingIn = ({ url, headers }) => JSON.stringify([url, [...new Headers(headers)]]);
const redirectTo = (location, status) => (_request, response) => response.writeHead(status, { location }).end();

for (const format of FORMATS) {
  test(`${format}: each origin sees its own key, and no other`, async (t) => {
    const primary = await listening(t, 'primary', { fault: 529 });
    const keyless = await listening(t, 'keyless', { fault: 529 });
    const backup = await listening(t, 'backup', { apiKey: 'backup-key' });
    const targets = [
      { name: 'primary', baseURL: primary.origin, headers: { 'x-gateway': 'secret-gateway' } },
      { name: 'keyless', baseURL: keyless.origin },
      { name: 'backup', baseURL: backup.origin, apiKey: 'backup-key' },
    ];
    const { fetch } = createPolicy({ targets });
    assert.equal(await askSdk(format, { origin: primary.origin, fetch }), answerOf('backup'));
    assert.equal(primary.requests[0].apiKey, CALLER_KEY);
    assert.doesNotMatch(everythingIn(keyless.requests[0]), /secret|backup-key/);
    assert.doesNotMatch(everythingIn(backup.requests[0]), /secret/);
  });
}

test('headers and query parameters go to another origin by allow-list', async () => {
  const { policy, clock, primary, backup } = rig();
  primary.set({ fault: 529 });
  const [url, body] = rawRequest('gemini', primary.origin, { stream: true });
  const headers = { ...SECRET_HEADERS, 'anthropic-beta': 'b' };
  await clock.run(policy.fetch(`${url}&key=secret-1&sig=secret-2`, post(body, { headers })).then(readReply));
  assert.match(primary.requests[0].url, /key=secret-1&sig=secret-2$/);
  assert.equal(backup.requests[0].url, `${backup.origin}/v1beta/models/small:streamGenerateContent?alt=sse`);
  assert.deepEqual([...new Headers(backup.requests[0].headers).keys()], ['anthropic-beta', 'content-type']);
});

test("a target's own key replaces the caller's on the same origin, in the URL too", async () => {
  const { policy, clock, primary } = rig({ primary: { apiKey: ' own-key\n' } });
  const [url, body] = rawRequest('gemini', primary.origin);
  await clock.run(policy.fetch(`${url}?key=secret`, { method: 'POST', body: JSON.stringify(body) }));
  assert.equal(primary.requests[0].apiKey, 'own-key');
  assert.doesNotMatch(everythingIn(primary.requests[0]), /secret/);
});

test("a keyless fallback on the caller's origin gets the caller's key, not the first target's", async () => {
  const { ask, primary } = rig({ primary: { apiKey: 'first-key' }, backup: { baseURL: 'https://primary.test' } });
  primary.queue(529);
  await ask();
  assert.deepEqual(
    primary.requests.map(({ apiKey }) => apiKey),
    ['first-key', CALLER_KEY],
  );
});

test("a target's key does not go to a host whose name merely starts like its own", async () => {
  const seen = [];
  const fetch = async (url, { headers }) => Response.json({ seen: seen.push(everythingIn({ url, headers })) });
  const { policy } = rig({ fetch, primary: { apiKey: 'own-key' } });
  for (const origin of ['https://primary.test.other.test', 'https://primary.test:8443', 'http://primary.test']) {
    const [url, body] = rawRequest('openai-chat', origin);
    await policy.fetch(url, post(body));
  }
  assert.equal(seen.length, 3);
  assert.doesNotMatch(seen.join(), /own-key/);
});

for (const status of [301, 302, 303, 307, 308]) {
  test(`a ${status} to another origin is followed without any credential`, async (t) => {
    const other = await serve(t, (_request, response) => response.end('{"moved":true}'));
    const first = await serve(t, redirectTo(`${other.origin}/there`, status));
    const targets = [{ name: 'a', baseURL: first.origin, apiKey: 'secret-own', headers: { 'x-own': 'secret' } }];
    const [url, body] = rawRequest('anthropic', first.origin);
    const response = await createPolicy({ targets }).fetch(
      `${url}?key=secret`,
      post(body, { headers: SECRET_HEADERS }),
    );
    assert.deepEqual([await response.json(), response.url], [{ moved: true }, `${other.origin}/there`]);
    assert.doesNotMatch(everythingIn(other.requests[0]), /secret/);
    const { method, body: sent } = other.requests[0];
    assert.deepEqual([method, `${sent}`], status < 307 ? ['GET', ''] : ['POST', JSON.stringify(body)]);
  });
}

test('a redirect within the origin keeps the key', async (t) => {
  const { origin, requests } = await serve(t, (request, response) =>
    request.url === '/new' ? response.end('here') : redirectTo('/new', 308)(request, response),
  );
  assert.equal(await (await createPolicy().fetch(origin, post({}))).text(), 'here');
  assert.equal(requests[1].headers.authorization, `Bearer ${CALLER_KEY}`);
});

test("redirect: 'manual' hands the redirect back, after one request", async (t) => {
  const { origin, requests } = await serve(t, redirectTo('/new', 302));
  const response = await createPolicy({ retry: { baseMs: 1 } }).fetch(origin, { redirect: 'manual' });
  assert.deepEqual([response.status, response.headers.get('location'), requests.length], [302, '/new', 1]);
});

test('a redirect loop ends with an error that says so', async (t) => {
  const { origin, requests } = await serve(t, redirectTo('/again', 307));
  const outcome = createPolicy({ retry: { attempts: 1 } }).fetch(origin);
  assert.match(await outcome.then((response) => response.text(), String), /redirect/);
  assert.ok(requests.length <= 21);
});

test('a target that redirects in a loop is passed over like any broken one', async (t) => {
  const first = await serve(t, redirectTo('/again', 307));
  const backup = await listening(t, 'backup');
  const targets = [first, backup].map(({ origin }, index) => ({ name: `t${index}`, baseURL: origin }));
  const { fetch } = createPolicy({ targets, retry: { baseMs: 1 } });
  assert.equal(await askSdk('openai-chat', { origin: first.origin, fetch }), answerOf('backup'));
});

test('no key or prompt is put into an event, a report, the statistics or an error of ours', async () => {
  const { ask, run, policy, events, primary, backup } = rig({ backup: { apiKey: 'secret-backup' } });
  const body = { error: { message: `could not process "${PROMPT}" for ${CALLER_KEY}` } };
  for (const fake of [primary, backup]) fake.set({ fault: { type: 'server_error', body } });
  const { report } = await ask();
  const { message, stack, cause, report: second } = await rejection(run());
  await policy.fetch(`${primary.origin}/v1/files?key=secret`, post({ PROMPT }));
  const told = inspect([report, second, message, stack, cause.stack, events(), policy.stats()], { depth: null });
  assert.match(told, /server_error/);
  assert.doesNotMatch(told, /secret|confidential/);
});

for (const fault of ['quota', 'auth', { type: 'rate_limited', retryAfterMs: 120_000 }]) {
  test(`one tenant's ${fault.type ?? fault} benches nobody else`, async () => {
    const { ask, primary, elapsed } = rig({ backup: false });
    primary.set({ fault: ({ apiKey }) => apiKey === 'spent' && fault });
    for (let call = 0; call < 8; call++) await ask({ init: { headers: { authorization: 'Bearer spent' } } });
    assert.deepEqual([trail((await ask()).report), elapsed()], [['primary ok'], 0]);
  });
}

test('a header that changes with each call does not hide a stated wait', async () => {
  const { ask, primary } = rig();
  primary.queue({ type: 'rate_limited', retryAfterMs: 30_000 });
  for (const id of ['1', '2']) await ask({ init: { headers: { 'x-request-id': id, traceparent: id } } });
  assert.equal(primary.stats.calls, 1);
});
