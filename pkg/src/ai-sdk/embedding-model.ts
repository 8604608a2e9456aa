import type { Json } from '../options/types.ts';
import { ModelRequest } from './request.ts';
import type { Roster } from './roster.ts';
import type { EmbeddingModel } from './spec.ts';
import { EmbedCall } from './whole-call.ts';

/** Throws unless all are one model. A gateway's `openai/` before the name makes no difference. */
export function requireOneModel(models: EmbeddingModel[]): void {
  const ids = models.map(({ modelId }) => modelId);
  if (new Set(ids.map((id) => id.toLowerCase().split('/').at(-1))).size > 1)
    throw new TypeError(
      `vectors of different embedding models cannot be compared, but these differ: ${ids.join(', ')}`,
    );
}

export function embeddingModel(roster: Roster<EmbeddingModel>): EmbeddingModel {
  const { models } = roster;
  const least = async (name: string | symbol): Promise<number> => {
    const limits: (number | undefined)[] = await Promise.all(models.map((model: Json) => model[name]));
    return Math.min(...limits.map((limit) => limit ?? Number.POSITIVE_INFINITY));
  };
  // `embedMany` reads these two beside the specification.
  const maxBytes: symbol = Symbol.for('vercel.ai.embeddingModel.maxInputBytesPerCall');
  const batchOptions: symbol = Symbol.for('vercel.ai.embeddingModel.providerOptionsTransformer');
  return {
    specificationVersion: 'v4',
    provider: models[0].provider,
    modelId: models[0].modelId,
    get maxEmbeddingsPerCall() {
      return least('maxEmbeddingsPerCall');
    },
    get supportsParallelCalls() {
      return Promise.all(models.map((model) => model.supportsParallelCalls)).then((all) => all.every(Boolean));
    },
    get [maxBytes]() {
      return least(maxBytes);
    },
    [batchOptions]: (models[0] as Json)[batchOptions],
    async doEmbed(options) {
      const request = new ModelRequest(roster, options);
      const json = request.json();
      return await new EmbedCall(request).start(json);
    },
  };
}
