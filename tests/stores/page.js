import { storeContract } from 'llm-breakwater/testing';
import { indexedDbStore } from '../../pkg/dist/browser/indexeddb.js';

Object.assign(globalThis, { indexedDbStore, storeContract, store: indexedDbStore() });
