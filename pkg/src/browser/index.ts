export * from '../index.ts';
export { type FetchEventsInit, fetchEvents, type RelayedEvent } from '../relay/read.ts';
export { indexedDbStore } from './indexeddb.ts';
