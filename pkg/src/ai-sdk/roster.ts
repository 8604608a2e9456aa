import { targetsWithout, type Without } from '../host/functions.ts';
import { check, OBJECT } from '../options/check.ts';
import { type Context, derive } from '../options/context.ts';
import type { Options, Target } from '../options/types.ts';

/** Which model stands for which target, under one set of options. */
export class Roster<Model> {
  readonly context: Context;
  readonly without: Without = [0, 0];
  /** The models that are in the chain, in its order. */
  readonly models: [Model, ...Model[]];
  readonly #byName: Record<string, Model>;

  constructor(context: Context, byName: Record<string, Model>) {
    const { engine, destinations } = context.runtime;
    const names = Object.keys(byName);
    let chain = names;
    if (destinations.length > 0) {
      this.without = targetsWithout(context, byName);
      const indexes = engine.core.chain(engine.idOf(context.profile));
      chain = Array.from(indexes, (index) => context.runtime.destination(index).target.name);
    } else if (names.length > 1) {
      const targets = names.map((name) => `{ name: ${JSON.stringify(name)} }`).join(', ');
      throw new TypeError(`a chain of models needs a target for each: createPolicy({ targets: [${targets}] })`);
    }
    this.context = context;
    this.models = chain.filter((name) => names.includes(name)).map((name) => byName[name]) as [Model];
    this.#byName = byName;
  }

  with(options: Options): Roster<Model> {
    check('providerOptions.breakwater', options, OBJECT);
    return new Roster(derive(this.context, options), this.#byName);
  }

  modelOf(target: Target): Model {
    return this.models.length === 1 ? this.models[0] : (this.#byName[target.name] as Model);
  }
}
