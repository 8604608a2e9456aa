import { type FakeAnswer, generate, numberedWords, withToolCall } from './answer.ts';
import { dialects } from './dialects/index.ts';
import type { Exchange } from './exchange.ts';
import { isBreak } from './fault.ts';
import type { FakeRequest } from './request.ts';
import { brokenWholeSteps, streamSteps, withCrlf } from './script.ts';

/** A constant, or a function of the request. */
export type PerRequest<T> = T | ((request: FakeRequest) => T);

/** What the fake's model says, and how fast. */
export interface ModelSettings {
  /** By default `This is a whole answer from NAME.` */
  answer?: PerRequest<FakeAnswer>;
  /** Without an `answer`, says this many numbered words: `NAME-1 NAME-2 …`. */
  answerTokens?: PerRequest<number>;
  firstTokenMs?: PerRequest<number>;
  tokenMs?: PerRequest<number>;
  /** Streams this many words in each event. Long simulations run faster with fewer events. */
  tokensPerChunk?: number;
  /** Sends a ping this often while a stream waits for a token. */
  pingMs?: number;
  /** Ends a stream's lines with CRLF. By default only Gemini's do. */
  crlf?: boolean;
}

export interface Bill {
  inputTokens: number;
  outputTokens: number;
}

interface Accepted {
  name: string;
  request: FakeRequest;
  exchange: Exchange;
  headers: Record<string, string>;
  bill: Bill;
}

/** Answers a request that the fake has accepted, and bills it. */
export async function reply(
  { name, request, exchange, headers, bill }: Accepted,
  settings: ModelSettings,
): Promise<Response> {
  const { clock } = exchange;
  const { format, inputTokens, model = name } = request;
  const dialect = dialects[format];
  const fault = isBreak(request.fault) ? request.fault : undefined;
  const factor = (request.fault?.type === 'slow' && request.fault.factor) || 1;
  const firstTokenMs = (valueFor(settings.firstTokenMs, request) ?? 0) * factor;
  const tokenMs = (valueFor(settings.tokenMs, request) ?? 0) * factor;

  const generates = format !== 'embeddings' && format !== 'other';
  const answer = generates ? answerFor(name, request, settings) : '';
  const envelope = { id: `${name}_${request.number}`, model, created: Math.floor(request.at / 1000), inputTokens };
  const generation = generate(
    fault?.at === 'mid_tool_call' ? withToolCall(answer) : answer,
    envelope,
    settings.tokensPerChunk,
  );
  request.answer = generation.text;
  bill.inputTokens += inputTokens;

  if (request.stream && generates) {
    const steps = streamSteps({
      clock,
      dialect,
      generation,
      frames: dialect.stream(generation, request),
      fault,
      firstTokenAt: clock.now() + firstTokenMs,
      tokenMs,
      pingMs: settings.pingMs,
      bill: (tokens) => {
        bill.outputTokens += tokens;
      },
    });
    const body = exchange.stream((settings.crlf ?? format === 'gemini') ? withCrlf(steps) : steps);
    return new Response(body, { headers: { ...headers, 'content-type': dialect.streamType } });
  }

  // A provider finishes a whole answer, and charges for it, even if the client has left.
  bill.outputTokens += generation.outputTokens;
  const durationMs = firstTokenMs + Math.max(0, generation.outputTokens - 1) * tokenMs;
  if (durationMs > 0) await exchange.wait(durationMs);
  const json = JSON.stringify(dialect.whole(generation, request));
  const body = fault ? exchange.stream(brokenWholeSteps(json, fault, dialect, clock)) : json;
  return new Response(body, { headers: { ...headers, 'content-type': 'application/json' } });
}

function answerFor(name: string, request: FakeRequest, { answer, answerTokens }: ModelSettings): FakeAnswer {
  if (answer !== undefined) return valueFor(answer, request);
  if (answerTokens !== undefined) return numberedWords(name, valueFor(answerTokens, request));
  return `This is a whole answer from ${name}.`;
}

function valueFor<T>(setting: PerRequest<T>, request: FakeRequest): T {
  return typeof setting === 'function' ? (setting as (request: FakeRequest) => T)(request) : setting;
}
