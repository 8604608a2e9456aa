import { initSync } from '../generated/core.js';

/** Gives the wasm, compiled or as bytes. Each entry point has its own way to it. */
export type WasmSource = () => WebAssembly.Module | BufferSource;

let loaded: WebAssembly.Memory | undefined;

/** All policies share one instance. It is made at first use, so importing the package costs nothing. */
export function load(source: WasmSource): WebAssembly.Memory {
  loaded ??= initSync({ module: source() }).memory;
  return loaded;
}
