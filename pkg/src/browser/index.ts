export * from '../index.ts';
export { indexedDbStore } from './indexeddb.ts';
