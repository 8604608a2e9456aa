import { once } from 'node:events';
import { createServer } from 'node:http';
import { extname } from 'node:path';
import { chromium } from 'playwright-core';
import { findChromium } from '../../scripts/chromium.js';
import { bundle } from './bundle.js';

const PAGE = '<!doctype html><meta charset="utf-8"><title>Test</title><script type="module" src="/main.js"></script>';
const TYPES = { '.js': 'text/javascript', '.wasm': 'application/wasm', '.css': 'text/css' };

/** Launches headless Chromium, and gives Playwright's Browser. Pages of one context share storage, as tabs do. */
export async function launchBrowser(options) {
  const executablePath = await findChromium();
  if (!executablePath) throw new Error('Chromium is missing: run `node scripts/setup.js --browser`');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'], ...options });
}

/**
 * Serves a page on loopback that runs the bundle of `entry`, which is also at `/main.js`.
 * `headers` go on every response, `files` maps further paths to their contents, and `build` goes to esbuild.
 */
export async function servePage(entry, { html = PAGE, headers, files, build } = {}) {
  const bundled = await bundle(entry, { loader: { '.wasm': 'file' }, ...build });
  const routes = {
    '/': html,
    ...Object.fromEntries(bundled.map((file) => [`/${file.name}`, file.contents])),
    ...files,
  };
  const server = createServer((request, response) => {
    const [path] = request.url.split('?');
    const type = TYPES[extname(path)] ?? 'text/html; charset=utf-8';
    response.writeHead(path in routes ? 200 : 404, { 'content-type': type, ...headers }).end(routes[path]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = async () => {
    server.close().closeAllConnections();
    await once(server, 'close');
  };
  return { origin: `http://127.0.0.1:${server.address().port}`, close };
}
