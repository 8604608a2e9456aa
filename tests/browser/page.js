import * as breakwater from 'llm-breakwater/browser';
import { askSdk } from '../host/support/clients.js';
import { converse, overSockets } from '../host/support/matrix.js';
import * as requests from '../host/support/requests.js';

Object.assign(globalThis, breakwater, requests, { askSdk, converse, overSockets });

// The same bundle runs as a Web Worker.
if (!globalThis.document) {
  globalThis.onmessage = async ({ data: [origins, subject] }) =>
    postMessage(await overSockets(breakwater.createPolicy, origins, subject));
}
