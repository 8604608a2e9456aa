import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { modelPath, serverPath } from '../../scripts/live-setup.js';

async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Starts llama-server on loopback. It resolves when `/health` answers with `status`: 503 while loading, then 200. */
export async function startLlama(name, contextTokens, status = 200) {
  const [port, apiKey] = [await freePort(), `${name}-key`];
  const flags = `--host 127.0.0.1 --port ${port} -c ${contextTokens} -np 1 -t 1 --api-key ${apiKey} --offline`;
  const child = spawn(serverPath, ['-m', modelPath, ...flags.split(' ')], { stdio: 'ignore' });
  const exited = once(child, 'exit');
  const baseURL = `http://127.0.0.1:${port}`;
  const health = () =>
    fetch(`${baseURL}/health`).then(
      (response) => response.status,
      () => undefined,
    );
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  for (let seen = await health(); seen !== status; seen = await health()) {
    if (child.exitCode !== null || seen === 200) {
      await stop();
      throw new Error(`llama-server never answered ${status}: its exit code is ${child.exitCode}`);
    }
    await sleep(5);
  }
  return { target: { name, baseURL, apiKey, contextTokens }, signal: (signal) => child.kill(signal), stop };
}
