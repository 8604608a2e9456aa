// Breakwater is told how long users wait, and nothing else.
import { setTimeout as sleep } from 'node:timers/promises';
import { createPolicy, memoryStore } from 'llm-breakwater';
import { opener, plainClient } from './openai.js';
import { PATIENCE_MS } from './settings.js';

const STORE_TRIP_MS = 40;

const policyWith = (options) => createPolicy({ deadlineMs: PATIENCE_MS, seed: Math.random(), ...options });

export const dropIn = (options) => () => plainClient(options.targets[0], policyWith(options).fetch);

export function sharing(options) {
  const remote =
    (operation) =>
    async (...input) => {
      await sleep(STORE_TRIP_MS / 2);
      return sleep(STORE_TRIP_MS / 2, await operation(...input));
    };
  const store = Object.entries(memoryStore()).map(([name, operation]) => [name, remote(operation)]);
  return dropIn({ ...options, store: Object.fromEntries(store) });
}

export const restarting =
  ({ fetch, targets }) =>
  () => {
    const policy = policyWith({ targets, afterOutput: 'restart' });
    const open = Object.fromEntries(targets.map((target) => [target.name, opener(target, fetch, 0)]));
    return async (request) => {
      let text = '';
      const events = policy.stream(({ target, signal }) => open[target.name](request, signal), {
        signal: request.signal,
      });
      for await (const event of events) {
        if (event.type === 'reset') text = '';
        if (event.type === 'text') text += event.text;
        if (text) request.onToken();
      }
      return text;
    };
  };
