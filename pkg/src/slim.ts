// For pages that count bytes: the wasm is a file of its own, which the browser compiles as it arrives and caches.
export * from './api.ts';
export { classify, createPolicy, init } from './fetched.ts';

export { type FetchEventsInit, fetchEvents, type RelayedEvent } from './relay/read.ts';
