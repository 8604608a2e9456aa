import { check, OBJECT } from '../options/check.ts';
import { derive } from '../options/context.ts';
import type { Json, Options } from '../options/types.ts';
import { contextOf, type Policy } from '../policy.ts';
import { embeddingModel, requireOneModel } from './embedding-model.ts';
import { languageModel } from './language-model.ts';
import { Roster } from './roster.ts';
import type { EmbeddingModel, LanguageModel } from './spec.ts';

export { type Restartable, restartable } from './restartable.ts';

/**
 * Makes one AI SDK model out of several, each under the name of its target. They are tried in the policy's order.
 * The report is in the result's `providerMetadata.breakwater`.
 */
export function wrapModels(policy: Policy, models: Record<string, LanguageModel>, options?: Options): LanguageModel;
export function wrapModels(policy: Policy, models: Record<string, EmbeddingModel>, options?: Options): EmbeddingModel;
export function wrapModels(policy: Policy, models: Json, options?: Options): LanguageModel | EmbeddingModel {
  const context = derive(contextOf(policy), options);
  check('models', models, OBJECT);
  const all: Json[] = Object.values(models);
  if (all.length === 0 || 'specificationVersion' in models)
    throw new TypeError('models must name a model for each target, as in { primary: model }');
  const embeds = typeof all[0]?.doEmbed === 'function';
  for (const [name, model] of Object.entries(models)) checkModel(`models.${name}`, model, embeds);
  if (embeds) requireOneModel(all);
  const roster = new Roster<Json>(context, { ...models });
  return embeds ? embeddingModel(roster) : languageModel(roster);
}

function checkModel(path: string, model: Json, embeds: boolean): void {
  const [method, kind, upgrade] = embeds
    ? ['doEmbed', 'an embedding model, as the first is', 'wrapEmbeddingModel']
    : ['doStream', "a provider's language model, such as openai('gpt-5')", 'wrapLanguageModel'];
  check(path, model, [() => typeof model?.[method] === 'function', kind]);
  if (model.specificationVersion !== 'v4') {
    throw new TypeError(
      `${path} follows specification ${model.specificationVersion}, not v4: update its provider, or pass it through the SDK's ${upgrade}`,
    );
  }
}
