// For pages that count bytes: the wasm is a file of its own, which the browser compiles as it arrives and caches.
import { load } from './core/instance.ts';
import { entry } from './entry.ts';

export * from './api.ts';

/** Loads `llm-breakwater/core.wasm` from where the page serves it. By default the bundler is left to find it. */
export async function init(url: string | URL = new URL('./generated/core_bg.wasm', import.meta.url)): Promise<void> {
  const module = await WebAssembly.compileStreaming(fetch(url));
  load(() => module);
}

export const { createPolicy, classify } = /* @__PURE__ */ entry(() => {
  throw new Error('llm-breakwater/slim has no wasm yet: `await init()` first');
});

export { type FetchEventsInit, fetchEvents, type RelayedEvent } from './relay/read.ts';
