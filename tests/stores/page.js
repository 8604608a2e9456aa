import { indexedDbStore } from 'llm-breakwater/browser';
import { storeContract } from 'llm-breakwater/testing';

Object.assign(globalThis, { indexedDbStore, storeContract, store: indexedDbStore() });
