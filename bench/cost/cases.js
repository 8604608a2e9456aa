// What is timed, in any runtime. Each case has a `bare` way to do its work, and the ways that wrap it.
import { createRetryableModel } from 'ai-retry/language-model';
import * as cockatiel from 'cockatiel';
import { wrapModels } from 'llm-breakwater/ai-sdk';
import { drain, exhaust, policyOver, QUESTION, record, requestFor, streamOf, URL_OF_CHAT } from '../canned.js';

/** A streamed case is timed with this many events, and the figure is for one. */
const EVENTS = 1000;

/** Its fastest set-up that does the same job: a fallback, retries, a breaker and a timeout. */
function cockatielPolicy() {
  const { handleAll } = cockatiel;
  return cockatiel.wrap(
    cockatiel.fallback(handleAll, () => 0),
    cockatiel.retry(handleAll, { maxAttempts: 4, backoff: new cockatiel.ExponentialBackoff() }),
    cockatiel.circuitBreaker(handleAll, { halfOpenAfter: 30_000, breaker: new cockatiel.ConsecutiveBreaker(5) }),
    cockatiel.timeout(20_000, { strategy: cockatiel.TimeoutStrategy.Aggressive, abortOnReturn: false }),
  );
}

function runCase(value, options) {
  const [policy, peer] = [policyOver(), cockatielPolicy()];
  const callee = async () => value;
  return {
    bare: callee,
    breakwater: () => policy.run(callee, options),
    cockatiel: () => peer.execute(callee, options?.signal),
  };
}

/** What the platform charges any wrapper that can abort a call, see its body and label its Response. */
const byHand = (upstream) => async (url, init) => {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), 20_000);
  const response = await upstream(url, { ...init, signal: controller.signal });
  const reader = response.body.getReader();
  const pull = async (sink) => {
    const { done, value } = await reader.read();
    if (done) clearTimeout(timer);
    return done ? sink.close() : sink.enqueue(value);
  };
  const wrapped = new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), response);
  for (const name of ['served-by', 'outcome', 'degraded']) wrapped.headers.set(name, 'label');
  return wrapped;
};

async function fetchCase(tokens, stream) {
  const [{ respond }, request] = [await record(tokens, stream), requestFor(QUESTION, stream)];
  const upstream = async () => respond();
  const through = (fetch) => async () => drain((await fetch(URL_OF_CHAT, request)).body);
  return {
    bare: through(upstream),
    breakwater: through(policyOver(upstream).fetch),
    'by hand': through(byHand(upstream)),
  };
}

async function responseCase() {
  const [{ respond }, policy] = [await record(EVENTS, true), policyOver()];
  return { bare: () => drain(respond().body), breakwater: () => exhaust(policy.stream(respond)) };
}

async function iterableCase() {
  const events = (await record(EVENTS, true)).texts.slice(0, -1).map((text) => JSON.parse(text.slice('data:'.length)));
  const policy = policyOver();
  async function* open() {
    for (const event of events) yield event;
  }
  return { bare: () => exhaust(open()), breakwater: () => exhaust(policy.stream(open)) };
}

function modelCase(use) {
  const usage = { inputTokens: { total: 12 }, outputTokens: { total: EVENTS } };
  const ending = { finishReason: { unified: 'stop', raw: 'stop' }, usage };
  const parts = [
    { type: 'stream-start', warnings: [] },
    { type: 'text-start', id: '0' },
    ...Array.from({ length: EVENTS }, (_, index) => ({ type: 'text-delta', id: '0', delta: ` ${index}` })),
    { type: 'text-end', id: '0' },
    { type: 'finish', ...ending },
  ];
  const [primary, backup] = ['m', 'n'].map((modelId) => ({
    specificationVersion: 'v4',
    provider: 'canned',
    modelId,
    supportedUrls: {},
    doGenerate: async () => ({ content: [{ type: 'text', text: 'Clause 9.' }], warnings: [], ...ending }),
    doStream: async () => ({ stream: streamOf(parts) }),
  }));
  const options = { prompt: [{ role: 'user', content: [{ type: 'text', text: QUESTION[0].content }] }] };
  const through = (model) => () => use(model, options);
  return {
    bare: through(primary),
    breakwater: through(wrapModels(policyOver(), { primary, backup })),
    'ai-retry': through(createRetryableModel({ model: primary, retries: [backup] })),
  };
}

/** Gives `[title, ways, units]`, where `units` is how many calls or events one use of a way stands for. */
export async function createCases() {
  const completion = JSON.parse((await record(120, false)).texts[0]);
  return [
    ['run, a call', runCase(1), 1],
    ["run, a call that returns an SDK's completion", runCase(completion), 1],
    ['run, a call with a signal', runCase(1, { signal: new AbortController().signal }), 1],
    ['fetch, a whole call', await fetchCase(120, false), 1],
    ['fetch, a chunk', await fetchCase(EVENTS, true), EVENTS],
    ['stream of a Response, an event', await responseCase(), EVENTS],
    ["stream of an SDK's iterable, an event", await iterableCase(), EVENTS],
    ['wrapModels, a whole call', modelCase((model, options) => model.doGenerate(options)), 1],
    ['wrapModels, a part', modelCase(async (model, options) => drain((await model.doStream(options)).stream)), EVENTS],
  ];
}
