import type { Done } from '../core/actions.ts';
import { headerLines } from '../core/describe.ts';
import type { PolicyError } from '../errors.ts';
import { Hook, Op } from '../generated/core.js';
import { INTERFACES } from '../generated/types.ts';
import type { Attempt } from '../host/attempt.ts';
import { Call } from '../host/call.ts';
import { readValue, writeValue } from '../host/recorded.ts';
import { asGenerated } from './last-resort.ts';
import { endOf, isFiltered, isUnmarked, PART, withReport } from './parts.ts';
import type { ModelRequest } from './request.ts';
import type { CallOptions, Embedded, EmbeddingModel, EmbedOptions, Generated, LanguageModel } from './spec.ts';
import { fromStored, toStored } from './stored.ts';

const MODEL = /* @__PURE__ */ INTERFACES.indexOf('model');

type Ending = [part: number, inputTokens: number | undefined, outputTokens: number | undefined];

/** A call to a model that answers all at once. */
abstract class WholeCall<
  Model extends LanguageModel | EmbeddingModel,
  Given extends CallOptions | EmbedOptions,
  Result extends Generated | Embedded,
> extends Call {
  readonly #request: ModelRequest<Model, Given>;
  #resolve!: (result: Result) => void;
  #reject!: (error: unknown) => void;

  constructor(request: ModelRequest<Model, Given>, context = request.roster.context) {
    super(context);
    this.#request = request;
  }

  protected abstract ask(model: Model, options: Given): PromiseLike<Result>;
  protected abstract endingOf(result: Result): Ending;

  start(json: string): Promise<Result> {
    const { options, roster } = this.#request;
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
      if (options.abortSignal) this.attend(undefined, options.abortSignal);
      this.begin(MODEL, roster.without, json);
    });
  }

  protected send(attempt: Attempt): void {
    this.#request
      .send(attempt, this.shrunk?.get(attempt.target), this.ask)
      .then((result) => this.#returned(attempt, result))
      .catch((error) => this.threw(attempt, error));
  }

  #returned(attempt: Attempt, result: Result): void {
    if (attempt.over) return;
    const { engine, handle } = this;
    const [part, input, output] = this.endingOf(result);
    const headers = result.response?.headers;
    attempt.value = result;
    attempt.drained = true;
    if (headers)
      this.perform(engine.core.head(this.time(), handle, attempt.number, 200, engine.put(headerLines(headers))));
    this.perform(engine.core.part(this.time(), handle, attempt.number, part, input, output));
  }

  protected override requestCopy(target: number): Given {
    return this.#request.copy(this.shrunk?.get(target));
  }

  protected override requestJson(options: Given): string {
    return this.#request.json(options);
  }

  protected record(): string {
    return writeValue(toStored(this.winner ? this.winner.value : this.supplied));
  }

  protected finish(done: Done, error: unknown): void {
    if (done.op === Op.Failed && !isFiltered(done.failure)) return this.#reject(error);
    const attempt = done.op === Op.Failed ? this.blamed(done.failure) : this.winner;
    try {
      const result = done.op === Op.Recorded ? fromStored(readValue(done.text)) : (attempt?.value ?? this.supplied);
      this.#resolve(withReport(result, done.report));
    } catch (cause) {
      this.#reject(this.damaged(done.report, cause));
    }
  }
}

export class GenerateCall extends WholeCall<LanguageModel, CallOptions, Generated> {
  protected async ask(model: LanguageModel, options: CallOptions): Promise<Generated> {
    const result = await model.doGenerate(options);
    // The SDK would put the first model's name on a fallback's answer.
    return result.response?.modelId ? result : { ...result, response: { ...result.response, modelId: model.modelId } };
  }

  protected endingOf({ content, finishReason, usage }: Generated): Ending {
    const part = content.length === 0 && isUnmarked(finishReason) ? PART.broken : endOf(finishReason);
    return [part, usage.inputTokens.total, usage.outputTokens.total];
  }

  protected override answerOf({ value }: Attempt): Generated & { text: string } {
    const result = value as Generated;
    return { ...result, text: result.content.map((item) => (item.type === 'text' ? item.text : '')).join('') };
  }

  protected override async lastResort(error: PolicyError): Promise<Generated> {
    return asGenerated(await super.lastResort(error));
  }
}

export class EmbedCall extends WholeCall<EmbeddingModel, EmbedOptions, Embedded> {
  readonly #count: number;

  constructor(request: ModelRequest<EmbeddingModel, EmbedOptions>) {
    const { context } = request.roster;
    // No template can stand in for a vector.
    super(request, { ...context, hooks: context.hooks & ~Hook.LastResort });
    this.#count = request.options.values.length;
  }

  protected ask(model: EmbeddingModel, options: EmbedOptions): PromiseLike<Embedded> {
    return model.doEmbed(options);
  }

  protected endingOf({ embeddings, usage }: Embedded): Ending {
    return [embeddings.length === this.#count ? PART.end : PART.broken, usage?.tokens, 0];
  }
}
