// Loaded before a block runs, so that an example with a real provider's address reaches a fake.
import { fakeProvider } from 'llm-breakwater/testing';

globalThis.fetch = fakeProvider().fetch;
