import { indexedDbStore } from 'llm-breakwater/browser';
import { instance } from './instance.js';

globalThis.actions = instance(indexedDbStore());
