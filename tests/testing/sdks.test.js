import assert from 'node:assert/strict';
import { after, beforeEach, describe, test } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { embed, generateText, streamText, tool } from 'ai';
import { fakeProvider } from 'llm-breakwater/testing';
import OpenAI from 'openai';
import { z } from 'zod';

const apiKey = 'test-key';
const fake = fakeProvider({ apiKey });
const { origin, baseURL, close } = await fake.listen();
after(close);

const text = 'Olá,  "mundo" 🌊\nand a second line.';
const input = { city: 'Lisboa 🌊', days: 3 };
const answer = { text, toolCalls: [{ name: 'weather', arguments: input }] };
const messages = [{ role: 'user', content: 'Hello' }];
beforeEach(() => fake.set({ answer, fault: undefined, crlf: undefined, pingMs: undefined, firstTokenMs: 0 }));

const openai = new OpenAI({ baseURL, apiKey, maxRetries: 0 });
const anthropic = new Anthropic({ baseURL: origin, apiKey, maxRetries: 0 });
const google = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin } });

function aiSdk(model) {
  const tools = { weather: tool({ inputSchema: z.object({ city: z.string(), days: z.number() }) }) };
  const request = { model, messages, tools, maxRetries: 0, maxOutputTokens: 100 };
  return async (stream) => {
    const errors = [];
    const result = stream
      ? streamText({ ...request, onError: ({ error }) => errors.push(error) })
      : await generateText(request);
    if (stream) await result.consumeStream();
    if (errors.length > 0) throw errors[0];
    return [await result.text, (await result.toolCalls)[0].input, (await result.usage).outputTokens];
  };
}

// Each client gives the text, the tool call's input and the output tokens.
const clients = {
  async 'openai chat'(stream) {
    const { completions } = openai.chat;
    const body = { model: 'm', messages, stream_options: { include_usage: true } };
    const { choices, usage } = await (stream
      ? completions.stream(body).finalChatCompletion()
      : completions.create(body));
    const { content, tool_calls } = choices[0].message;
    return [content, JSON.parse(tool_calls[0].function.arguments), usage.completion_tokens];
  },
  async 'openai responses'(stream) {
    const body = { model: 'm', input: 'Hello' };
    const { output, usage } = await (stream
      ? openai.responses.stream(body).finalResponse()
      : openai.responses.create(body));
    return [output[0].content[0].text, JSON.parse(output[1].arguments), usage.output_tokens];
  },
  async anthropic(stream) {
    const body = { model: 'm', max_tokens: 100, messages };
    const { content, usage } = await (stream
      ? anthropic.messages.stream(body).finalMessage()
      : anthropic.messages.create(body));
    return [content[0].text, content[1].input, usage.output_tokens];
  },
  async google(stream) {
    const body = { model: 'm', contents: 'Hello' };
    const chunks = stream
      ? await Array.fromAsync(await google.models.generateContentStream(body))
      : [await google.models.generateContent(body)];
    const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts);
    const { args } = parts.find((part) => part.functionCall).functionCall;
    return [parts.map((part) => part.text ?? '').join(''), args, chunks.at(-1).usageMetadata.candidatesTokenCount];
  },
  'AI SDK openai chat': aiSdk(createOpenAI({ baseURL, apiKey }).chat('m')),
  'AI SDK openai responses': aiSdk(createOpenAI({ baseURL, apiKey }).responses('m')),
  'AI SDK anthropic': aiSdk(createAnthropic({ baseURL, apiKey })('m')),
  'AI SDK google': aiSdk(createGoogleGenerativeAI({ baseURL, apiKey })('m')),
};

for (const [name, ask] of Object.entries(clients)) {
  describe(name, () => {
    for (const stream of [false, true]) {
      test(`reads the text, tool call and billed usage of a ${stream ? 'streamed' : 'whole'} answer`, async () => {
        const before = fake.stats.outputTokens;
        assert.deepEqual(await ask(stream), [text, input, fake.stats.outputTokens - before]);
      });
    }

    test('reads a stream with pings and CRLF', async () => {
      fake.set({ crlf: true, pingMs: 5, firstTokenMs: 40 });
      assert.deepEqual((await ask(true)).slice(0, 2), [text, input]);
    });

    test('reports a refusal with its status and message', async () => {
      fake.set({ fault: 529 });
      await assert.rejects(ask(false), (error) => {
        assert.equal(error.status ?? error.statusCode, 529);
        assert.match(error.message, /overloaded/i);
        return true;
      });
    });
  });
}

for (const name of ['openai chat', 'openai responses', 'anthropic']) {
  test(`${name} throws the error that an error event carries`, async () => {
    fake.set({ fault: 'error_event' });
    await assert.rejects(clients[name](true), /overloaded/i);
  });
}

test('an embedding is the same in base64 and as numbers, and differs between inputs', async () => {
  const { data } = await openai.embeddings.create({ model: 'e', input: ['one', 'two'] });
  const { embedding } = await embed({ model: createOpenAI({ baseURL, apiKey }).embedding('e'), value: 'one' });
  assert.equal(embedding.length, 8);
  assert.deepEqual([...data[0].embedding], embedding);
  assert.notDeepEqual([...data[1].embedding], embedding);
});

test('a wrong key is an authentication error', async () => {
  const stranger = openai.withOptions({ apiKey: 'wrong' });
  await assert.rejects(stranger.chat.completions.create({ model: 'm', messages }), OpenAI.AuthenticationError);
});
