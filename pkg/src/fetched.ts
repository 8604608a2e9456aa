import { load } from './core/instance.ts';
import { entry } from './entry.ts';

/** Loads `llm-breakwater/core.wasm` from where the page serves it. By default the bundler is left to find it. */
export async function init(url: string | URL = new URL('./generated/core_bg.wasm', import.meta.url)): Promise<void> {
  const module = await WebAssembly.compileStreaming(fetch(url));
  load(() => module);
}

export const { createPolicy, classify } = /* @__PURE__ */ entry(() => {
  throw new Error('llm-breakwater/slim has no wasm yet: `await init()` first');
});
