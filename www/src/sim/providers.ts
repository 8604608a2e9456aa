import type { Clock, Target } from 'llm-breakwater';
import {
  type FakeProvider,
  type FakeRequest,
  type FakeSettings,
  fakeProvider,
  routeFakes,
} from 'llm-breakwater/testing';

export const NAMES = ['primary', 'backup'] as const;
export type Name = (typeof NAMES)[number];

export function perProvider<Value>(make: (name: Name) => Value): Record<Name, Value> {
  return { primary: make('primary'), backup: make('backup') };
}

export const MODELS = {
  primary: { model: 'large', firstTokenMs: 450, tokenMs: 6, price: { inputPerMTok: 3, outputPerMTok: 15 } },
  backup: { model: 'small', firstTokenMs: 350, tokenMs: 5, price: { inputPerMTok: 1, outputPerMTok: 5 } },
};

/** The states that a provider can be put in, as settings of the fake. */
export const CONDITIONS = {
  healthy: {},
  overloaded: { fault: { type: 'overloaded', status: 529, delayMs: 400 } },
  rate_limited: { fault: { type: 'rate_limited', retryAfterMs: 5000, delayMs: 80 } },
  hang: { fault: 'hang' },
  slow: { fault: { type: 'slow', factor: 6 } },
  cut: { fault: 'cut' },
  quota: { fault: { type: 'quota', delayMs: 80 } },
  capped: { rateLimit: { requests: 180 } },
  crowded: { capacity: { perSecond: 10, burst: 20 } },
} satisfies Record<string, FakeSettings>;
export type Condition = keyof typeof CONDITIONS;

const originOf = (name: Name): string => `https://${name}.test`;
export const chatURL = (name: Name): string => `${originOf(name)}/v1/chat/completions`;

export const TARGETS: Target[] = NAMES.map((name) => {
  const { model, price } = MODELS[name];
  return { name, baseURL: `${originOf(name)}/v1`, apiKey: 'demo', model, price };
});

const PROMPT = 'Summarise this support ticket. '.repeat(50);

interface Luck {
  pace: number;
  tokens: number;
}

const luckOf = ({ body }: FakeRequest): Luck => body?.metadata as Luck;

/** The request carries its own luck, so that it takes as long whichever client sends it. */
export function chatRequest(random: () => number): RequestInit {
  const metadata: Luck = { pace: 0.7 + 0.3 * (random() + random()), tokens: 60 + Math.floor(60 * random()) };
  const body = { model: MODELS.primary.model, messages: [{ role: 'user', content: PROMPT }], metadata };
  return { method: 'POST', body: JSON.stringify(body) };
}

/** One client's own copy of the providers, so that it cannot use up the other client's limits. */
export class Providers {
  readonly fakes: Record<Name, FakeProvider>;
  readonly fetch: typeof fetch;

  constructor(clock: Clock) {
    this.fakes = perProvider((name) =>
      fakeProvider({
        name,
        origin: originOf(name),
        clock,
        keepRequests: 0,
        tokenMs: MODELS[name].tokenMs,
        firstTokenMs: (request) => Math.round(MODELS[name].firstTokenMs * luckOf(request).pace),
        answerTokens: (request) => luckOf(request).tokens,
      }),
    );
    this.fetch = routeFakes(...Object.values(this.fakes));
  }

  put(name: Name, condition: Condition): void {
    this.fakes[name].set({ fault: undefined, rateLimit: undefined, capacity: undefined, ...CONDITIONS[condition] });
  }

  /** What the providers have billed, for answers used or not. */
  get spentUsd(): number {
    return NAMES.reduce((sum, name) => {
      const [{ stats }, { price }] = [this.fakes[name], MODELS[name]];
      return sum + (stats.inputTokens * price.inputPerMTok + stats.outputTokens * price.outputPerMTok) / 1e6;
    }, 0);
  }

  get faultyCalls(): number {
    return NAMES.reduce((sum, name) => sum + this.fakes[name].stats.faulty, 0);
  }
}
