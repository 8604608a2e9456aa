import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { createPolicy, reportOf } from 'llm-breakwater';
import { post } from './support/requests.js';
import { ON_REAL_TIME, readReply, rejection, rig, serve, trail } from './support/rig.js';

const url = 'https://primary.test/v1/chat/completions';
const request = { model: 'big', messages: [{ role: 'user', content: 'Olá 🌊' }] };
const json = JSON.stringify(request);
const bytes = () => new TextEncoder().encode(json);
const withBody = (body) => [url, { method: 'POST', body, duplex: 'half' }];
const quick = () => createPolicy({ retry: { baseMs: 1 }, deadlineMs: 20_000 });

const forms = {
  'a URL object': () => [new URL(url), post(request)],
  'a URL in capitals, with its default port and a fragment': () => [
    'HTTPS://PRIMARY.test:443/v1/chat/completions#top',
    post(request),
  ],
  'a URL with a trailing slash': () => [`${url}/`, post(request)],
  'a Request': () => [new Request(url, post(request))],
  'a Request and a null init': () => [new Request(url, post(request)), null],
  'a Request whose body the init replaces': () => [new Request(url, post({ model: 'other' })), { body: json }],
  'a URL, with a Request as the init': () => [url, new Request(url, post(request))],
  'a method in lower case': () => [url, post(request, { method: 'post' })],
  'a Uint8Array': () => withBody(bytes()),
  'an ArrayBuffer': () => withBody(bytes().buffer),
  'a DataView': () => withBody(new DataView(bytes().buffer)),
  'a view into a larger Buffer': () => withBody(Buffer.from(`xx${json}xx`).subarray(2, -2)),
  'a Blob': () => withBody(new Blob([json], { type: 'application/json' })),
  'a stream of single bytes': () => withBody(ReadableStream.from(Array.from(bytes(), (byte) => Uint8Array.of(byte)))),
  'a Node stream': () => withBody(Readable.from([Buffer.from(json)])),
  'JSON with line breaks': () => withBody(JSON.stringify(request, null, '\r\n')),
};

for (const [name, form] of Object.entries(forms)) {
  test(`a request given as ${name} is retried and moves down the chain intact`, async () => {
    const { policy, primary, backup } = rig(ON_REAL_TIME);
    primary.set({ fault: 500 });
    const { report } = await readReply(await policy.fetch(...form()));
    assert.deepEqual(trail(report), ['primary server_error', 'primary server_error', 'backup ok']);
    assert.deepEqual(primary.requests[1].body, request);
    assert.deepEqual(backup.requests[0].body, { ...request, model: 'small' });
  });
}

test('headers may be an object, pairs or Headers, and are not changed under the caller', async () => {
  for (const headers of [{ 'X-Trace': 'a' }, [['X-Trace', 'a']], new Headers({ 'x-trace': 'a' })]) {
    const { policy, clock, primary } = rig({ primary: { apiKey: 'own' } });
    await clock.run(policy.fetch(url, Object.freeze({ method: 'POST', body: json, headers })));
    assert.equal(new Headers(primary.requests[0].headers).get('x-trace'), 'a');
    assert.deepEqual([...new Headers(headers)], [['x-trace', 'a']]);
  }
});

test('only the model changes on the way to a fallback: large numbers, spacing and order stay', async () => {
  const { policy, clock, primary, backup } = rig();
  primary.set({ fault: 529 });
  const body = '{ "seed": 12345678901234567890, "metadata": {"model":"big"},\n"model" : "big", "messages": [] }';
  await clock.run(policy.fetch(url, { method: 'POST', body }));
  assert.equal(backup.requests[0].text, body.replace('"model" : "big"', '"model" : "small"'));
});

test('a request with a deeply nested schema is protected like any other', async () => {
  const { ask, primary } = rig();
  primary.set({ fault: 529 });
  const parameters = Array.from({ length: 100 }).reduce((inner) => ({ properties: { inner } }), {});
  const { report } = await ask({ tools: [{ type: 'function', function: { name: 'f', parameters } }] });
  assert.equal(report.servedBy, 'backup');
});

test('forms, files and binary bodies reach the server as the platform would send them, also on a retry', async (t) => {
  const server = await serve(t, (_request, response, count) => response.writeHead(count % 3 === 2 ? 429 : 200).end());
  const form = new FormData();
  form.set('file', new File([Uint8Array.of(0, 255, 13, 10)], 'a.bin'));
  const seen = ({ headers, body }) =>
    `${headers['content-type']} ${body.toString('latin1')}`.replace(/-+formdata-undici-\d+/g, '');
  for (const body of [form, new URLSearchParams({ a: 'ä b' }), Uint8Array.of(0, 255), new Blob(['x']), 'text', '']) {
    await fetch(server.origin, { method: 'PUT', body });
    assert.equal((await quick().fetch(server.origin, { method: 'PUT', body })).status, 200);
    const [plain, ...ours] = server.requests.slice(-3).map(seen);
    assert.deepEqual(ours, [plain, plain]);
  }
});

test("a caller's content-length does not follow a body that has changed", async (t) => {
  const primary = await serve(t, (_request, response) => response.writeHead(529).end());
  const backup = await serve(t, (_request, response) => response.end('{"choices":[{"message":{"content":"hi"}}]}'));
  const targets = [
    { name: 'a', baseURL: primary.origin },
    { name: 'b', baseURL: backup.origin, model: 'a-much-longer-name' },
  ];
  const init = post(request, { headers: { 'content-length': bytes().length } });
  assert.equal((await createPolicy({ targets }).fetch(`${primary.origin}/chat/completions`, init)).status, 200);
  assert.equal(JSON.parse(backup.requests[0].body).model, 'a-much-longer-name');
});

test('the reply keeps its status, URL, cookies and decoded body', async (t) => {
  const headers = { 'content-encoding': 'gzip', 'set-cookie': ['a=1', 'b=2'] };
  const { origin } = await serve(t, (_request, response) =>
    response.writeHead(201, 'Made', headers).end(gzipSync('hi')),
  );
  const response = await quick().fetch(`${origin}/x?y=1`);
  assert.deepEqual([response.status, response.statusText, response.url], [201, 'Made', `${origin}/x?y=1`]);
  assert.deepEqual(response.headers.getSetCookie(), ['a=1', 'b=2']);
  assert.equal(response.headers.get('content-encoding'), null);
  assert.equal(await response.text(), 'hi');
});

for (const [method, status] of [
  ['HEAD', 200],
  ['DELETE', 204],
  ['GET', 304],
  ['GET', 404],
]) {
  test(`a ${method} that gets an empty ${status} is sent once and handed back`, async (t) => {
    const server = await serve(t, (_request, response) => response.writeHead(status, { etag: '"1"' }).end());
    const response = await quick().fetch(server.origin, { method });
    assert.deepEqual([response.status, response.headers.get('etag'), await response.text()], [status, '"1"', '']);
    assert.equal(server.requests.length, 1);
  });
}

for (const line of ['200 成功', '200', '400 请求无效', '999 Denied']) {
  test(`the status line "${line}" gives a Response`, { timeout: 15_000 }, async (t) => {
    const raw = `HTTP/1.1 ${line}\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}`;
    const { origin } = await serve(t, (_request, response) => response.socket.end(raw));
    const response = await quick().fetch(origin);
    assert.equal(response.ok, line.startsWith('200'));
    assert.match(await response.text(), /^\{/);
  });
}

test('a data: URL, which the SDKs fetch before an upload, passes through', async () => {
  assert.equal(await (await quick().fetch('data:,hello')).text(), 'hello');
});

test('arguments that the platform refuses are refused with a TypeError, and nothing is sent', async (t) => {
  const { origin, requests } = await serve(t, (_request, response) => response.end());
  const used = new Request(origin, post(request));
  await used.text();
  const wrong = {
    'no URL': ['/relative'],
    'a bad header': [origin, { headers: { 'a b': '1' } }],
    'a used Request': [used],
    'a GET with a body': [origin, { body: json }],
    'a bad method': [origin, { method: 'NO SUCH' }],
  };
  for (const [name, input] of Object.entries(wrong)) await assert.rejects(quick().fetch(...input), TypeError, name);
  assert.equal(requests.length, 0);
});

test('a request body that fails, never ends or is endless stops the call before anything is sent', async () => {
  const { policy, clock, calls, assertNothingLeaks } = rig({ deadlineMs: 1000 });
  const broken = new Error('disk failed');
  const sendBody = (source) => policy.fetch(...withBody(new ReadableStream(source)));
  assert.equal(await rejection(sendBody({ pull: (body) => body.error(broken) })), broken);
  const megabyte = new Uint8Array(1 << 20);
  await assert.rejects(sendBody({ pull: (body) => body.enqueue(megabyte) }), /64 MiB/);
  assert.equal((await (await clock.run(sendBody({}))).json()).error.type, 'deadline');
  assert.deepEqual(calls(), [0, 0]);
  await assertNothingLeaks();
});

test('a policy that is installed as the global fetch does not call itself', async (t) => {
  const { origin, requests } = await serve(t, (_request, response) => response.end('hi'));
  t.mock.method(globalThis, 'fetch', globalThis.fetch);
  globalThis.fetch = quick().fetch;
  assert.equal(await (await fetch(origin)).text(), 'hi');
  assert.equal(requests.length, 1);
});

test('a reply whose body nobody reads does not keep the process alive', async (t) => {
  const { origin } = await serve(t, (_request, response) => response.end('{"data":[]}'));
  const script = `import { createPolicy } from 'llm-breakwater';
    console.log((await createPolicy().fetch('${origin}/v1/models')).ok);`;
  const options = { cwd: import.meta.dirname, timeout: 15_000 };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options);
  assert.match(stdout, /true/);
});

test('reportOf names its mistake when given a Response that no policy made', async () => {
  await assert.rejects(reportOf(new Response()), /policy\.fetch/);
});

test('a Request given as the init keeps its signal, as it does as the input', async () => {
  const { policy, calls } = rig();
  const aborted = () => new Request(url, post(request, { signal: AbortSignal.abort('why') }));
  assert.equal(await rejection(policy.fetch(aborted())), 'why');
  assert.equal(await rejection(policy.fetch(url, aborted())), 'why');
  assert.deepEqual(calls(), [0, 0]);
});
