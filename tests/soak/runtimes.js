import { fork } from 'node:child_process';
import { once } from 'node:events';
import { startWorker } from '../support/worker.js';

/** What a Worker may use. */
export const HEAP_CAP_MIB = 128;
const V8_FLAGS = ['--expose-gc', `--max-old-space-size=${HEAP_CAP_MIB}`];

/** Each starts the gateway, and gives `{ origin, heapBytes(), close() }`. The heap includes array buffers. */
export const RUNTIMES = {
  async Node() {
    const child = fork(new URL('node-server.js', import.meta.url), { execArgv: V8_FLAGS });
    const [port] = await once(child, 'message');
    async function heapBytes() {
      child.send('memory');
      const [{ heapUsed, arrayBuffers }] = await once(child, 'message');
      return heapUsed + arrayBuffers;
    }
    return { origin: `http://127.0.0.1:${port}`, heapBytes, close: () => child.kill() };
  },

  async workerd() {
    process.env.MINIFLARE_WORKERD_V8_FLAGS = V8_FLAGS.join(' ');
    const { miniflare, close } = await startWorker(new URL('worker.js', import.meta.url), {
      inspectorPort: 0,
      // Clients reach the Worker itself, and not Miniflare's proxy, so that it sees them leave.
      unsafeDirectSockets: [{ host: '127.0.0.1', port: 0 }],
      // It logs each broken body and lost client, and there are thousands.
      handleStructuredLogs() {},
    });
    async function heapBytes() {
      const inspector = new WebSocket(new URL('/core:user:worker', await miniflare.getInspectorURL()));
      await once(inspector, 'open');
      inspector.send(JSON.stringify({ id: 1, method: 'Runtime.getHeapUsage' }));
      const [{ data }] = await once(inspector, 'message');
      inspector.close();
      const { usedSize, backingStorageSize } = JSON.parse(data).result;
      return usedSize + backingStorageSize;
    }
    return { origin: (await miniflare.unsafeGetDirectURL()).origin, heapBytes, close };
  },
};
