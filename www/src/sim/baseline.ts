import type { Clock } from 'llm-breakwater';
import { chatURL } from './providers.ts';

const RETRIES = 3;
const PAUSE_MS = 1000;

/** The loop that most apps start with. It tells whether a whole answer came before the deadline. */
export async function threeFixedRetries(
  send: typeof fetch,
  request: RequestInit,
  clock: Clock,
  deadlineMs: number,
): Promise<boolean> {
  const deadline = new AbortController();
  const timer = clock.setTimeout(() => deadline.abort(), deadlineMs);
  try {
    for (let retries = 0; ; retries++) {
      const answered = await send(chatURL('primary'), { ...request, signal: deadline.signal })
        .then((response) => response.ok && response.json().then(() => true))
        .catch(() => false);
      if (answered || retries === RETRIES || deadline.signal.aborted) return answered;
      await new Promise<void>((resolve) => clock.setTimeout(resolve, PAUSE_MS));
    }
  } finally {
    clock.clearTimeout(timer);
  }
}
