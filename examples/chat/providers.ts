// Two fake providers. They fail when the last message has the word "cut", "busy" or "down".
import { fakeProvider } from 'llm-breakwater/testing';

const BUSY_MS = 3000;

export function fakeChatProvider(name: string, { cuts }: { cuts: boolean }): ReturnType<typeof fakeProvider> {
  let busySince = Number.NEGATIVE_INFINITY;
  return fakeProvider({
    name,
    apiKey: `key-for-${name}`,
    firstTokenMs: 400,
    tokenMs: 50,
    answer: `This is ${name}. A breakwater is a wall in the sea that takes the force of the waves, so that the boats behind it lie still.`,
    fault({ body, at }) {
      const asked = JSON.stringify((body?.messages as unknown[] | undefined)?.at(-1));
      if (/\bdown\b/i.test(asked)) return 'overloaded';
      if (/\bcut\b/i.test(asked) && cuts) return 'cut';
      // The retry comes soon after the stated wait, and gets through.
      if (!/\bbusy\b/i.test(asked) || at - busySince < 2 * BUSY_MS) return null;
      busySince = at;
      return { type: 'rate_limited', retryAfterMs: BUSY_MS };
    },
  });
}
