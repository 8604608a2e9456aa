// Runs one side of one limit, and prints the memory that it took.
import { LIMITS } from './limit-cases.js';
import { wasmBytes } from './wasm-memory.js';

const [limit, side] = process.argv.slice(2);
await LIMITS[limit][side][1]();
console.log(JSON.stringify({ residentBytes: process.resourceUsage().maxRSS * 1024, wasmBytes: wasmBytes() }));
