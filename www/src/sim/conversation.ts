import { createPolicy, type StreamEvent } from 'llm-breakwater';
import { type FaultLike, fakeProvider, routeFakes } from 'llm-breakwater/testing';
import { TEMPLATE } from '../setup/policy.ts';
import { NAMES, type Name, TARGETS } from './providers.ts';

const busy = (retryAfterMs: number): FaultLike => ({ type: 'rate_limited', retryAfterMs });

/** What each provider does with its next calls. */
const MISHAPS = {
  cut: { primary: ['cut', busy(25_000)], backup: [busy(3000)] },
  down: { primary: ['cut', 'quota'], backup: ['quota'] },
  none: { primary: [], backup: [] },
} satisfies Record<string, Record<Name, FaultLike[]>>;
export type Mishap = keyof typeof MISHAPS;

const ANSWERS: Record<Name, string> = {
  primary:
    'A breakwater is a wall built out into the sea. It takes the force of the waves, so that the water behind it ' +
    'stays calm and the boats in the harbour hardly notice the storm outside.',
  backup: 'A breakwater is a sea wall that absorbs the waves and keeps the harbour calm.',
};

/** Streams one reply in real time. Each has a policy of its own, so that an earlier mishap does not change its story. */
export function converse(prompt: string, mishap: Mishap, signal: AbortSignal): AsyncIterable<StreamEvent> {
  const fakes = NAMES.map((name) => {
    const answer = `You asked “${prompt}” I am a fake with one answer. ${ANSWERS[name]}`;
    const fake = fakeProvider({ name, answer, firstTokenMs: 400, tokenMs: 55 });
    fake.queue(...MISHAPS[mishap][name]);
    return fake;
  });
  const send = routeFakes(...fakes);
  const policy = createPolicy({
    targets: TARGETS,
    deadlineMs: 30_000,
    afterOutput: 'restart',
    lastResort: () => TEMPLATE,
  });
  return policy.stream(
    ({ target, signal }) => {
      const body = JSON.stringify({ model: target.model, stream: true, messages: [{ role: 'user', content: prompt }] });
      return send(`${target.baseURL}/chat/completions`, { method: 'POST', body, signal });
    },
    { signal },
  );
}
