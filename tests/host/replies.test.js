// Replies that are odd, garbled, huge or endless.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FORMATS, post, rawRequest } from './support/requests.js';
import { CHAT_END, chatEvent, readReply, replyOf, rig, trail } from './support/rig.js';

const MIB = 1 << 20;
const JSON_TYPE = { type: 'application/json' };
const TEXT = 'Olá,  "mundo" \\ 🌊\nline two';
const encode = (text) => new TextEncoder().encode(text);
const singleBytes = (text) => Array.from(encode(text), (byte) => Uint8Array.of(byte));

/** A rig whose primary gives `reply()`, and whose backup is healthy. */
function replying(reply, options) {
  const made = rig({
    fetch: async (url, init) => (url.startsWith(made.primary.origin) ? reply() : made.upstream(url, init)),
    ...options,
  });
  return made;
}

async function healthyStream(format) {
  const { primary, clock } = rig();
  primary.set({ answer: TEXT, crlf: false });
  const [url, body] = rawRequest(format, primary.origin, { stream: true });
  const response = await clock.run(primary.fetch(url, post(body)));
  return [await clock.run(response.text()), { type: response.headers.get('content-type') }];
}

const spellings = {
  'as it is': (text) => text,
  'with CRLF': (text) => text.replaceAll('\n', '\r\n'),
  'with a byte order mark': (text) => `\uFEFF${text}`,
  'with no space after the colon': (text) => text.replace(/^(data|event): /gm, '$1:'),
  'with comments and ids': (text) => text.replace(/^data:/gm, ': thinking\nid: 1\ndata:'),
  'with no final line end': (text) => text.trimEnd(),
};

for (const format of FORMATS) {
  for (const [spelling, spell] of Object.entries(spellings)) {
    test(`${format}: a stream ${spelling} gives the same answer, in one chunk or byte by byte`, async () => {
      const [clean, head] = await healthyStream(format);
      const sent = spell(clean);
      for (const chunks of [[sent], singleBytes(sent)]) {
        const { ask, chat } = replying(() => replyOf(chunks, head));
        const { text, report } = await ask({ format, stream: true });
        assert.deepEqual([text.trim(), trail(report)], [sent.trim(), ['primary ok']]);
        assert.equal((await chat({}, () => replyOf(chunks, head))).text, TEXT);
      }
    });
  }

  test(`${format}: wherever a stream is cut or damaged, the call ends, and a short answer never looks whole`, async () => {
    const [text, head] = await healthyStream(format);
    const bytes = encode(text);
    let sent;
    const { ask, chat, assertNothingLeaks, policy } = replying(() => replyOf([sent], head), {
      chain: ['primary'],
      retry: { attempts: 1 },
    });
    for (let at = 0; at < bytes.length; at += 13) {
      policy.reset('primary');
      sent = bytes.subarray(0, at);
      const [fetched, streamed] = [await ask({ format, stream: true }), await chat({}, () => replyOf([sent], head))];
      assert.ok(fetched.error || fetched.status >= 500 || fetched.text.includes('two'), `cut at ${at}`);
      assert.ok(streamed.error || streamed.text === TEXT, `cut at ${at}`);

      sent = bytes.with(at, [0, 9, 10, 34, 92, 255][at % 6]);
      const damaged = await chat({}, () => replyOf([sent], head));
      assert.ok(damaged.report ?? damaged.error.name === 'PolicyError', `damaged at ${at}`);
    }
    await assertNothingLeaks();
  });
}

for (const [name, chunks] of Object.entries({
  'an empty body': [],
  'only white space': [' \n\n'],
  "a proxy's page": ['<html><body>Please sign in</body></html>'],
  'binary noise': [Uint8Array.from({ length: 999 }, (_, at) => at * 37)],
  'a bare null': ['null'],
  'no choices': ['{"choices":[]}'],
  'a million open brackets': ['['.repeat(1e6)],
  'an event that is not JSON': ['data: {oops\n\n'],
  'only an end marker': ['data: [DONE]\n\n'],
})) {
  test(`a 200 with ${name} is not an answer`, async () => {
    for (const stream of [false, true]) {
      const { report } = await replying(() => replyOf(chunks, stream ? {} : JSON_TYPE)).ask({ stream });
      assert.deepEqual([report.attempts[0].class, report.servedBy], ['server_error', 'backup']);
    }
  });
}

test('a malformed event after content breaks the stream', async () => {
  const chunks = [chatEvent({ content: 'so' }), 'data: {"choices":[{"del\n\n', chatEvent({ content: 'on' }), CHAT_END];
  const { ask, chat } = replying(() => replyOf(chunks));
  const fetched = await ask({ stream: true });
  assert.deepEqual([fetched.text, fetched.error.class], [chunks[0], 'incomplete']);
  const { text, report } = await chat({ afterOutput: 'partial' }, () => replyOf(chunks));
  assert.deepEqual([text, report.outcome], ['so', 'partial']);
});

for (const [name, stream, head, piece, limit] of [
  ['whole answer', false, JSON_TYPE, ' '.repeat(MIB), 32],
  ['line', true, {}, 'x'.repeat(MIB), 32],
  ['preamble', true, {}, chatEvent({ role: 'x'.repeat(MIB) }), 32],
  ['error', false, { status: 500 }, 'x'.repeat(MIB), 1],
]) {
  test(`an endless ${name} is given up after ${limit} MiB`, async () => {
    const chunk = encode(piece);
    let read = 0;
    const endless = function* () {
      for (read = 0; ; read++) yield chunk;
    };
    const { report } = await replying(() => replyOf(endless(), head), { retry: { attempts: 2 } }).ask({ stream });
    assert.deepEqual(trail(report), ['primary server_error', 'backup ok']);
    assert.ok(read <= limit + 2, `${read} MiB were read`);
  });
}

test('a stream, a download and embeddings may all be larger than what is ever held', async () => {
  const event = encode(chatEvent({ content: 'x'.repeat(MIB) }));
  const large = () => replyOf([...Array(40).fill(event), CHAT_END]);
  const { policy, primary, ask, chat, clock } = replying(large);
  assert.equal((await ask({ stream: true })).report.complete, true);
  assert.equal((await chat({}, large)).text.length, 40 * MIB);
  for (const [path, init] of [['/files/1/content'], ['/embeddings', post({ model: 'e', input: 'a' })]]) {
    const response = await clock.run(policy.fetch(primary.baseURL + path, init));
    assert.equal((await response.arrayBuffer()).byteLength, 40 * event.length + CHAT_END.length);
  }
});

test('an error whose body never ends is not waited for', async () => {
  const { ask, elapsed } = replying(() => new Response(new ReadableStream(), { status: 529 }));
  assert.equal((await ask()).report.servedBy, 'backup');
  assert.ok(elapsed() < 5000);
});

test('an unknown format commits on its first bytes and passes through, but a cut still throws', async () => {
  const cut = function* () {
    yield 'any bytes';
    throw new TypeError('terminated');
  };
  const { policy, clock } = rig({ fetch: async () => replyOf(cut(), { type: 'application/vnd.amazon.eventstream' }) });
  const call = policy.fetch('https://other.test/model/m/converse-stream', post({ messages: [] }));
  const { text, error, report } = await clock.run(call.then(readReply));
  assert.deepEqual([text, error.class, report.attempts.length], ['any bytes', 'incomplete', 1]);
});

for (const [type, body] of [
  ['application/json', '{"reply":"hello"}'],
  ['text/plain', 'hello'],
  ['text/event-stream', 'data: hello\n\n'],
]) {
  test(`an application's own /api/chat that answers in ${type} is not mistaken for a broken Ollama`, async () => {
    const { policy, clock } = rig({ targets: [], fetch: async () => replyOf([body], { type }) });
    const call = policy.fetch('https://app.test/api/chat', post({ model: 'm', messages: [] }));
    const { text, report } = await clock.run(call.then(readReply));
    assert.deepEqual([text, report.attempts.length], [body, 1]);
  });
}

test("Gemini's stream without alt=sse, a JSON array, passes through whole", async () => {
  const part = (text, finishReason) =>
    JSON.stringify(
      { candidates: [{ content: { parts: [{ text }] }, finishReason }], usageMetadata: { promptTokenCount: 1 } },
      null,
      2,
    );
  const chunks = [`[${part('a')}`, `,\r\n${part('b', 'STOP')}`, '\n]'];
  const { policy, clock, primary } = replying(() => replyOf(chunks, JSON_TYPE));
  const call = policy.fetch(`${primary.origin}/v1beta/models/big:streamGenerateContent`, post({ contents: [] }));
  assert.equal((await clock.run(call.then(readReply))).text, chunks.join(''));
});

test('the counts that follow a finish reason reach the client and the report', async () => {
  const { text, report } = await rig().ask({ stream: true, stream_options: { include_usage: true } });
  assert.match(text, /"completion_tokens":6.*\n\ndata: \[DONE\]\n\n$/);
  assert.equal(report.attempts[0].tokens.output, 6);
});

test('with several choices, one that ends does not vouch for the others', async () => {
  const second = chatEvent({ content: 'b' }).replace('"index":0', '"index":1');
  const { ask } = replying(() => replyOf([chatEvent({ content: 'a' }), second, chatEvent({}, 'stop')]));
  assert.equal((await ask({ stream: true, n: 2 })).error.class, 'incomplete');
});

test('a second choice that begins only after the first has ended is waited for', async () => {
  const second = (event) => event.replace('"index":0', '"index":1');
  const slowly = async function* () {
    yield chatEvent({ content: 'a' }) + chatEvent({}, 'stop');
    for (let word = 0; word < 5; word++) {
      yield second(chatEvent({ content: 'b' }));
      await new Promise((resume) => clock.setTimeout(resume, 2000));
    }
    yield second(CHAT_END);
  };
  const { ask, clock } = replying(() => replyOf(slowly()));
  const { text, error } = await ask({ stream: true, n: 2 });
  assert.deepEqual([error, text.endsWith('[DONE]\n\n')], [undefined, true]);
});

test("a target's name stays text in a header", async () => {
  const { response } = await rig({ primary: { name: '東京\r\nx-evil: 1' } }).ask();
  assert.equal(decodeURIComponent(response.headers.get('breakwater-served-by')), '東京\r\nx-evil: 1');
});
