export { type DurableObjectStoreOptions, durableObjectStore, type StoreNamespace } from './store.ts';
export { BreakwaterStore } from './store-object.ts';
