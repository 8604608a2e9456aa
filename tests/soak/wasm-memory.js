import { load } from '../../pkg/dist/core/instance.js';

/** The size of the wasm's memory, once a policy exists. It never shrinks, so it is also the peak. */
export const wasmBytes = () => load().buffer.byteLength;
