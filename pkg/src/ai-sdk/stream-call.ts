import type { Done } from '../core/actions.ts';
import { headerLines, tryJson } from '../core/describe.ts';
import { type PolicyError, ProviderError } from '../errors.ts';
import { Hook, Op } from '../generated/core.js';
import { INTERFACES } from '../generated/types.ts';
import type { Attempt } from '../host/attempt.ts';
import { readValue, writeValue } from '../host/recorded.ts';
import { StreamingCall } from '../host/streaming-call.ts';
import type { Json } from '../options/types.ts';
import { asGenerated, asParts } from './last-resort.ts';
import { isFiltered, isUnmarked, meaningOf, NO_USAGE, PART, withReport } from './parts.ts';
import type { ModelRequest } from './request.ts';
import type { CallOptions, Finish, LanguageModel, Opened, StreamPart } from './spec.ts';
import { fromStored, toStored } from './stored.ts';

/** The kind of the custom part that takes back all parts so far. */
export const RETRACTION = 'breakwater.reset';

const MODEL_STREAM = /* @__PURE__ */ INTERFACES.indexOf('modelStream');
const BROKEN_OFF: Finish = {
  type: 'finish',
  finishReason: { unified: 'interrupted', raw: undefined },
  usage: NO_USAGE,
};

/** Providers drop their keep-alive events, except from the raw chunks. */
function openStream(model: LanguageModel, options: CallOptions): PromiseLike<Opened> {
  options.includeRawChunks = true;
  return model.doStream(options);
}

/** A model's stream. It opens at the first content, so that all of it, headers and preamble too, is the winner's. */
export class ModelStreamCall extends StreamingCall<StreamPart> {
  readonly #request: ModelRequest<LanguageModel, CallOptions>;
  readonly #providersOwn: string[] = [];
  /** The parts that would end the text and reasoning blocks that are open. */
  #unclosed: Extract<StreamPart, { type: 'text-end' | 'reasoning-end' }>[] = [];
  /** The winner's last part waits for the report. */
  #finish: Finish | undefined;
  #opened: Opened | undefined;
  #hasPreamble = false;
  #calledTools = false;
  #resolve!: (opened: Opened) => void;
  #reject!: (error: unknown) => void;

  constructor(request: ModelRequest<LanguageModel, CallOptions>) {
    super(request.roster.context);
    this.#request = request;
    this.recordIfStored(this.context.host.key);
  }

  start(json: string, canRetract: boolean): Promise<Opened> {
    const { options, roster } = this.#request;
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
      if (options.abortSignal) this.attend(undefined, options.abortSignal);
      this.begin(MODEL_STREAM, roster.without, json, canRetract ? Hook.Reset : 0);
    });
  }

  protected send(attempt: Attempt): void {
    this.#request
      .send(attempt, this.shrunk?.get(attempt.target), openStream)
      .then(({ stream, ...details }) => {
        const { engine, handle } = this;
        const source = stream.getReader();
        attempt.value = details;
        const length = engine.put(headerLines(details.response?.headers));
        if (!attempt.over) this.perform(engine.core.head(this.time(), handle, attempt.number, 200, length));
        this.drain(attempt, source);
      })
      .catch((error) => this.threw(attempt, error));
  }

  protected override take(attempt: Attempt, part: StreamPart): void {
    if (part.type === 'error') return this.threw(attempt, asError(part.error));
    const isUnwanted = part.type === 'raw' && !this.#request.options.includeRawChunks;
    const meaning = isUnwanted ? PART.ping : meaningOf(part, this.#providersOwn);
    if (meaning !== PART.ping) attempt.held.push(part);
    else if (!isUnwanted && attempt === this.winner) this.outlet.push(part);
    const usage = part.type === 'finish' ? part.usage : undefined;
    const { core } = this.engine;
    this.perform(
      core.part(this.time(), this.handle, attempt.number, meaning, usage?.inputTokens.total, usage?.outputTokens.total),
    );
  }

  protected override commit(): void {
    this.#open(this.winner);
  }

  protected override deliver(attempt: Attempt, keep: number): void {
    const held = attempt.held as StreamPart[];
    if (held.length === 1 && keep === 0) return this.#pass(held.pop() as StreamPart);
    for (const part of held.splice(0, held.length - keep)) this.#pass(part);
  }

  #pass(part: StreamPart): void {
    switch (part.type) {
      case 'finish':
        this.#finish = part;
        return;
      case 'stream-start':
        if (!this.#hasPreamble) this.emit(part);
        this.#hasPreamble = true;
        return this.#nameFallback();
      case 'tool-call':
        this.#calledTools ||= !part.providerExecuted;
        break;
      case 'text-start':
      case 'reasoning-start':
        this.#unclosed.push({ type: part.type === 'text-start' ? 'text-end' : 'reasoning-end', id: part.id });
        break;
      case 'text-end':
      case 'reasoning-end':
        this.#unclosed = this.#unclosed.filter(({ type, id }) => type !== part.type || id !== part.id);
    }
    this.emit(part);
  }

  /** The SDK would put the first model's name on the answer of one that does not give its own. */
  #nameFallback(): void {
    if (!this.winner) return;
    const { roster } = this.#request;
    const model = roster.modelOf(this.winner.destination.target);
    if (model !== roster.models[0]) this.emit({ type: 'response-metadata', modelId: model.modelId });
  }

  /** After a restart the SDK has the result already, and reads the response's headers from it at the end. */
  #open(attempt: Attempt | undefined): void {
    const details = attempt?.value as Omit<Opened, 'stream'> | undefined;
    this.#opened ??= { ...details, response: {}, stream: this.readable() };
    Object.assign(this.#opened.response as object, { headers: undefined }, details?.response);
    this.#resolve(this.#opened);
  }

  #closeBlocks(): void {
    for (const part of this.#unclosed.splice(0)) this.emit(part);
  }

  protected override reset(): void {
    this.#closeBlocks();
    this.#finish = undefined;
    super.reset();
    this.outlet.push({ type: 'custom', kind: RETRACTION });
  }

  protected override requestCopy(target: number): CallOptions {
    return this.#request.copy(this.shrunk?.get(target));
  }

  protected override requestJson(options: CallOptions): string {
    return this.#request.json(options);
  }

  protected override async lastResort(error: PolicyError): Promise<StreamPart[]> {
    return asParts(asGenerated(await super.lastResort(error)));
  }

  /** The last part of an answer that the core holds to be whole, marked by its server or not. */
  #properFinish(): Finish {
    const finish = this.#finish ?? BROKEN_OFF;
    if (!isUnmarked(finish.finishReason)) return finish;
    return { ...finish, finishReason: { unified: this.#calledTools ? 'tool-calls' : 'stop', raw: undefined } };
  }

  protected sizeOf(part: StreamPart): number {
    return part.type === 'raw' ? 1 : (tryJson(toStored(part))?.length ?? 1);
  }

  protected record(): string {
    const parts = this.winner ? [...this.recording, this.#properFinish()] : (this.supplied as StreamPart[]);
    return writeValue(parts.filter(({ type }) => type !== 'raw').map(toStored));
  }

  protected finish(done: Done, error: unknown): void {
    if (done.op === Op.Failed && !isFiltered(done.failure)) return this.#fail(error);
    try {
      for (const part of this.#untold(done)) this.#pass(part);
    } catch (cause) {
      return this.#fail(this.damaged(done.report, cause));
    }
    this.#closeBlocks();
    const isPartial = done.op === Op.Partial;
    const finish = isPartial ? { ...BROKEN_OFF, usage: this.#finish?.usage ?? NO_USAGE } : this.#properFinish();
    this.outlet.push(withReport(finish, done.report));
    this.outlet.close();
    if (!this.#opened) this.#open(done.op === Op.Failed ? this.blamed(done.failure) : undefined);
  }

  #untold(done: Done): StreamPart[] {
    if (done.op === Op.Recorded) return readValue<Json[]>(done.text).map(fromStored);
    if (done.op !== Op.Failed) return this.winner ? [] : (this.supplied as StreamPart[]);
    const held = this.blamed(done.failure)?.held as StreamPart[];
    return held.filter(({ type }) => type === 'stream-start' || type === 'response-metadata' || type === 'finish');
  }

  #fail(error: unknown): void {
    if (!this.#opened) return this.#reject(error);
    // The part reaches `onError` and a chat page. Alone, it would leave `textStream` to end as if all were well.
    if (!this.isCancelled) this.outlet.push({ type: 'error', error });
    this.outlet.fail(error, this.isCancelled);
  }
}

/** An error part may hold the provider's event instead of an Error. */
function asError(error: Json): unknown {
  return error instanceof Error ? error : new ProviderError(tryJson(error?.data ?? error) ?? String(error));
}
