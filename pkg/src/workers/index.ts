export { type RelayOptions, relay } from '../relay/serve.ts';
export { type Delivery, type Invocation, type QueueConsumerOptions, queueConsumer } from './consumer.ts';
export type { ObjectNamespace } from './durable-object.ts';
export { type DeadLetter, type Inbox, type InboxPage, operatorInbox } from './inbox.ts';
export { BreakwaterInbox } from './inbox-object.ts';
export { type DurableObjectStoreOptions, durableObjectStore } from './store.ts';
export { BreakwaterStore } from './store-object.ts';
