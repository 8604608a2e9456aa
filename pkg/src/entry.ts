import { classifyLoaded, type Reply } from './classify.ts';
import { load, type WasmSource } from './core/instance.ts';
import type { Verdict } from './generated/types.ts';
import { rootContext } from './options/context.ts';
import type { PolicyOptions } from './options/types.ts';
import { Policy } from './policy.ts';

/** The functions that need the wasm. */
export interface Entry {
  /** Makes a policy. It is synchronous, and safe at a Worker's module scope. It throws if an option is wrong. */
  createPolicy(options?: PolicyOptions): Policy;
  /** Classifies a complete reply, or anything that a runtime or an SDK has thrown. */
  classify(subject: Reply | unknown): Verdict;
}

export function entry(source: WasmSource): Entry {
  return {
    createPolicy: (options = {}) => new Policy(rootContext(load(source), options)),
    classify(subject) {
      load(source);
      return classifyLoaded(subject);
    },
  };
}
