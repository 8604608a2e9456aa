// Workers refuse to compile wasm from bytes, so here it is imported as a module.
import { entry } from './entry.ts';
import wasm from './generated/core_bg.wasm';

export * from './api.ts';
export const { createPolicy, classify } = /* @__PURE__ */ entry(() => wasm);
