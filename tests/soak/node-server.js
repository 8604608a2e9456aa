// Serves the gateway in a Node process of its own, so that its memory is not the load's.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import gateway, { rejections } from './gateway.js';

process.on('unhandledRejection', (reason) => rejections.push(String(reason?.stack ?? reason)));

async function serve(incoming, outgoing) {
  const client = new AbortController();
  outgoing.on('close', () => outgoing.writableFinished || client.abort());
  const request = new Request('http://gateway.test/', {
    method: 'POST',
    body: await text(incoming),
    signal: client.signal,
  });
  const response = await gateway.fetch(request, {}, { waitUntil() {} });
  await pipeline(response.body ?? [], outgoing.writeHead(response.status));
}

const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) =>
  serve(incoming, outgoing).catch(() => outgoing.destroy()),
);
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('message', () => process.send(process.memoryUsage()));
process.on('disconnect', () => process.exit());
