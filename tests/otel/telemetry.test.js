import assert from 'node:assert/strict';
import { test } from 'node:test';
import { context, metrics, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { createPolicy, memoryStore } from 'llm-breakwater';
import { telemetry } from 'llm-breakwater/otel';
import { fakeProvider, routeFakes, virtualClock } from 'llm-breakwater/testing';

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

function sdk() {
  const [exporter, reader] = [new InMemorySpanExporter(), new Reader()];
  const all = async () => (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
  return {
    tracerProvider: new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }),
    meterProvider: new MeterProvider({ readers: [reader] }),
    spans: () => exporter.getFinishedSpans(),
    all,
    points: async (name) => (await all()).find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? [],
  };
}

function rig(options, telemetryOptions) {
  const otel = sdk();
  const { tracerProvider, meterProvider } = otel;
  const clock = virtualClock();
  const [a, b] = ['a', 'b'].map((name) =>
    fakeProvider({ name, clock, answerTokens: 5, firstTokenMs: 400, tokenMs: 100 }),
  );
  const policy = createPolicy({
    clock,
    workflow: 'support',
    fetch: routeFakes(a, b),
    targets: [a, b].map(({ name, baseURL }) => ({ name, baseURL, apiKey: 'sk-secret', model: `model-${name}` })),
    onEvent: telemetry({ tracerProvider, meterProvider, providers: { a: 'anthropic' }, ...telemetryOptions }),
    ...options,
  });
  const body = JSON.stringify({
    model: 'model-a',
    stream: true,
    messages: [{ role: 'user', content: 'private words' }],
  });
  const send = (more) => policy.with(more ?? {}).fetch(`${a.baseURL}/messages`, { method: 'POST', body });
  const ask = (more) => clock.run(send(more).then((response) => response.text()));
  return { ...otel, clock, a, b, policy, send, ask };
}

const ms = ([seconds, nanoseconds]) => seconds * 1000 + nanoseconds / 1e6;
const parentOf = (span) => span.parentSpanContext?.spanId;
const pick = ({ attributes }, ...names) => names.map((name) => attributes[name]);

test('a call that fell back is one span in the GenAI conventions, with a child for each attempt', async () => {
  const { a, ask, spans, clock } = rig();
  a.queue({ type: 'overloaded', delayMs: 200 });
  const began = clock.now();
  await ask();
  const [first, second, call] = spans();
  assert.deepEqual(
    spans().map(({ name }) => name),
    ['attempt a', 'attempt b', 'chat model-a'],
  );
  assert.deepEqual([first, second].map(parentOf), Array(2).fill(call.spanContext().spanId));
  assert.deepEqual(
    [first, second, call].map(({ status }) => status.code),
    [SpanStatusCode.ERROR, SpanStatusCode.UNSET, SpanStatusCode.UNSET],
  );
  assert.deepEqual(pick(first, 'error.type', 'http.response.status_code'), ['overloaded', 529]);
  assert.deepEqual([call.kind, ms(call.startTime), ms(call.endTime)], [SpanKind.CLIENT, began, ms(second.endTime)]);
  assert.deepEqual([ms(first.duration), ms(second.startTime)], [200, began + 200]);
  const { 'breakwater.call.id': id, ...attributes } = call.attributes;
  assert.ok(id);
  assert.deepEqual(attributes, {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.request.model': 'model-a',
    'gen_ai.response.model': 'model-b',
    'gen_ai.response.time_to_first_chunk': 0.6,
    'gen_ai.usage.input_tokens': second.attributes['breakwater.attempt.input_tokens'],
    'gen_ai.usage.output_tokens': 5,
    'breakwater.workflow': 'support',
    'breakwater.outcome': 'fallback',
    'breakwater.class': 'ok',
    'breakwater.served_by': 'b',
    'breakwater.degraded': true,
    'breakwater.attempts': 2,
  });
});

test('the metrics are in seconds, and tokens go to the provider that billed them', async () => {
  const { a, ask, points } = rig();
  a.queue({ type: 'overloaded', delayMs: 200 });
  await ask();
  const [duration] = await points('gen_ai.client.inference.duration');
  assert.deepEqual([duration.value.count, duration.value.sum, duration.value.buckets.boundaries[0]], [1, 1, 0.01]);
  assert.equal((await points('gen_ai.client.inference.time_to_first_chunk'))[0].value.sum, 0.6);
  const [output] = await points('gen_ai.client.inference.usage.output_tokens');
  assert.deepEqual(
    [output.value, ...pick(output, 'gen_ai.provider.name', 'gen_ai.request.model')],
    [5, 'b', 'model-b'],
  );
  const attempts = await points('breakwater.attempt.duration');
  assert.deepEqual(
    attempts.map((point) => pick(point, 'breakwater.target', 'breakwater.class')),
    [
      ['a', 'overloaded'],
      ['b', 'ok'],
    ],
  );
});

test('concurrent calls each hang under the span that was active where they were made', async () => {
  const { tracerProvider, send, clock, spans } = rig();
  const tracer = tracerProvider.getTracer('app');
  const handle = (key) =>
    tracer.startActiveSpan('request', async (span) => {
      await (await send({ key })).text();
      return span.spanContext().spanId;
    });
  const parents = await clock.run(Promise.all([undefined, 'one', 'two'].map(handle)));
  const calls = spans().filter(({ name }) => name === 'chat model-a');
  assert.deepEqual(calls.map(parentOf).sort(), parents.sort());
});

test('an outage shows as errors, waits, alerts and an open breaker, and leaks no key or prompt', async () => {
  const { a, b, ask, spans, points, all } = rig({ retry: { attempts: 4 } });
  a.set({ fault: 'overloaded' });
  b.set({ fault: 'quota' });
  for (let count = 0; count < 2; count++) await ask();
  const call = spans().find(({ name }) => name === 'chat model-a');
  assert.deepEqual([call.status.code, call.attributes['error.type']], [SpanStatusCode.ERROR, 'overloaded']);
  assert.ok(call.events.some(({ name }) => name === 'breakwater.wait'));
  assert.equal((await points('breakwater.breaker.state'))[0].value, 2);
  assert.ok((await points('breakwater.alerts')).some((point) => point.attributes['breakwater.alert'] === 'quota'));
  assert.deepEqual(
    (await points('breakwater.calls')).map((point) => [point.value, ...pick(point, 'breakwater.outcome')]),
    [[2, 'failed']],
  );
  const written = [
    ...spans().flatMap((span) => [span, ...span.events]),
    ...(await all()).flatMap(({ dataPoints }) => dataPoints),
  ].map(({ attributes }) => attributes);
  assert.doesNotMatch(JSON.stringify(written), /sk-secret|private words/);
  assert.ok(!written.flatMap(Object.values).includes(undefined));
});

test('the loser of a hedge is no error', async () => {
  const { a, ask, spans } = rig();
  for (let count = 0; count < 20; count++) await ask();
  a.queue('hang');
  await ask();
  const [loser, winner, call] = spans().slice(-3);
  assert.deepEqual([loser.attributes['breakwater.class'], loser.status.code], ['cancelled', SpanStatusCode.UNSET]);
  assert.equal(winner.attributes['breakwater.attempt.hedge'], true);
  assert.ok(call.events.some(({ name }) => name === 'breakwater.hedge'));
});

test("a skip, and an operator's opening of a breaker, are recorded", async () => {
  const { policy, ask, spans, points } = rig();
  policy.forceOpen('a');
  assert.deepEqual([(await points('breakwater.breaker.state'))[0].value, spans().length], [2, 0]);
  await ask();
  assert.deepEqual(pick((await points('breakwater.skips'))[0], 'breakwater.target', 'breakwater.reason'), [
    'a',
    'open',
  ]);
  assert.deepEqual([spans().at(-1).name, spans().at(-1).events[0].name], ['chat model-b', 'breakwater.skip']);
});

test('a replay and a side effect have spans, and do not count as inference', async () => {
  const { policy, ask, spans, points } = rig({ store: memoryStore() });
  await ask({ key: 'k' });
  await ask({ key: 'k' });
  await policy.once('mail', () => 'sent');
  assert.deepEqual(
    spans()
      .slice(-2)
      .map(({ name }) => name),
    Array(2).fill('breakwater support'),
  );
  assert.equal((await points('gen_ai.client.inference.duration'))[0].value.count, 1);
});

test('calls that never end are let go, oldest first, and one that ends after all is still counted', async () => {
  const { policy, spans, points } = rig({}, { maxOpenCalls: 3 });
  const ends = [];
  const calls = Array.from({ length: 50 }, () => policy.run(() => new Promise((resolve) => ends.push(resolve))));
  const abandoned = spans().filter(
    ({ name, attributes }) => name === 'chat model-a' && attributes['breakwater.abandoned'],
  );
  assert.deepEqual([abandoned.length, spans().length], [47, 94]);
  ends[0]('late');
  await calls[0];
  assert.deepEqual([(await points('breakwater.calls'))[0].value, spans().length], [1, 95]);
});

test('an SDK that is registered after the policy was made is used', async (t) => {
  const policy = createPolicy({ onEvent: telemetry() });
  const { tracerProvider, meterProvider, spans, points } = sdk();
  trace.setGlobalTracerProvider(tracerProvider);
  metrics.setGlobalMeterProvider(meterProvider);
  t.after(() => [trace.disable(), metrics.disable()]);
  await policy.run(() => 1);
  assert.deepEqual(
    spans().map(({ name }) => name),
    ['attempt default', 'chat'],
  );
  assert.equal((await points('breakwater.calls'))[0].value, 1);
});

test('a wrong option is refused by name', () => {
  assert.throws(() => telemetry({ tracer: {} }), /no option "tracer"/);
  assert.throws(() => telemetry({ maxOpenCalls: 0 }), /maxOpenCalls must be a whole number above 0, but is 0/);
});
