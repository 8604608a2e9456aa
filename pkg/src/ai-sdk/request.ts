import type { Attempt } from '../host/attempt.ts';
import { toBase64 } from '../host/bytes.ts';
import { isCredential } from '../options/targets.ts';
import type { Json } from '../options/types.ts';
import type { Roster } from './roster.ts';
import type { CallOptions, EmbedOptions } from './spec.ts';

/** The core counts no more than this of a file towards the size of a prompt. */
const FILE_SAMPLE = 3200;

/** One call's options: as the core reads them, and as each model gets them. */
export class ModelRequest<Model extends { modelId: string }, Given extends CallOptions | EmbedOptions> {
  readonly roster: Roster<Model>;
  readonly options: Given;
  /** The answer may be kept, under a digest that must then tell any two requests apart. */
  readonly #isStored: boolean;

  constructor(roster: Roster<Model>, options: Given) {
    options.abortSignal?.throwIfAborted();
    if (options.providerOptions?.breakwater !== undefined) {
      const { breakwater, ...providerOptions } = options.providerOptions;
      roster = roster.with(breakwater);
      options = { ...options, providerOptions };
    }
    const { host, runtime, profile } = roster.context;
    const { core } = runtime.engine;
    const profileId = runtime.engine.idOf(profile);
    const cap = 'prompt' in options && options.maxOutputTokens === undefined ? core.output_cap(profileId) : undefined;
    const step = host.key === undefined ? 0 : stepOf(options);
    this.roster = step === 0 ? roster : roster.with({ key: `${host.key}\nstep ${step}` });
    this.options = cap === undefined ? options : { ...options, maxOutputTokens: cap };
    this.#isStored = host.key !== undefined || core.serves_stale(profileId);
  }

  json(options: Given = this.options): string {
    const { abortSignal: _signal, headers, ...body }: Json = options;
    if (this.#isStored) body.asked = [this.roster.models[0].modelId, headersThat(true, headers)];
    // A replacer makes `stringify` several times slower.
    if (!body.prompt?.some(mayHoldFile)) return JSON.stringify(body);
    const length = this.#isStored ? undefined : FILE_SAMPLE;
    return JSON.stringify(body, (_name, value) => {
      const data = value?.type === 'data' ? value.data : undefined;
      if (typeof data === 'string') return { data: data.slice(0, length) };
      return data instanceof Uint8Array ? { data: toBase64(data.subarray(0, length)) } : value;
    });
  }

  /** What `shrink` and `rewrite` get, and may change. */
  copy(shrunk: Given | undefined): Given {
    const { abortSignal: _signal, ...options } = shrunk ?? this.options;
    return copyPlain(options);
  }

  /** Calls the attempt's model through `call`, with options that are that attempt's own. */
  async send<Result>(
    { destination: { target }, controller: { signal } }: Attempt,
    shrunk: Given | undefined,
    call: (model: Model, options: Given) => PromiseLike<Result>,
  ): Promise<Result> {
    const { roster } = this;
    const model = roster.modelOf(target);
    let options = shrunk ?? this.options;
    // A key in the call's headers was meant for one vendor.
    if (model !== roster.models[0] && options.headers)
      options = { ...options, headers: headersThat(false, options.headers) };
    const rewrite = target.rewrite ?? roster.context.host.rewrite;
    if (rewrite) {
      const copy = this.copy(options);
      options = (await rewrite(copy, target)) ?? copy;
      signal.throwIfAborted();
    }
    return await call(model, { ...options, abortSignal: signal });
  }
}

/** Each step of a tool loop is a request of its own, and needs its own key. */
function stepOf(options: CallOptions | EmbedOptions): number {
  if (!('prompt' in options)) return 0;
  const turn = options.prompt.slice(options.prompt.findLastIndex(({ role }) => role === 'user') + 1);
  return turn.filter(({ role }) => role === 'assistant').length;
}

function mayHoldFile({ content }: CallOptions['prompt'][number]): boolean {
  return (
    typeof content !== 'string' &&
    content.some((part) => 'data' in part || (part.type === 'tool-result' && part.output.type === 'content'))
  );
}

function headersThat(areCredentials: boolean, headers: CallOptions['headers'] = {}): CallOptions['headers'] {
  const entries = Object.entries(headers);
  return Object.fromEntries(entries.filter(([name]) => isCredential(name.toLowerCase()) === areCredentials));
}

/** `structuredClone` refuses a URL, and would copy every file. */
function copyPlain(value: Json): Json {
  if (Array.isArray(value)) return value.map(copyPlain);
  if (value === null || typeof value !== 'object' || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, copyPlain(member)]));
}
