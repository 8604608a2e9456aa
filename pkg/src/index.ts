import { entry } from './entry.ts';
import { inlinedWasm } from './generated/inline.js';

export * from './api.ts';
export const { createPolicy, classify } = /* @__PURE__ */ entry(inlinedWasm);
