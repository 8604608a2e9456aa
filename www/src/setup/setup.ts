import { type Condition, type Name, perProvider } from '../sim/providers.ts';
import type { PolicyText } from './policy.ts';
import { STORIES, type StoryId } from './stories.ts';

/** All that decides a run. */
export interface Setup {
  story: StoryId;
  seed: number;
  rps: number;
  speed: number;
  /** How the providers are at the start. */
  conditions: Record<Name, Condition>;
  policy: PolicyText;
}

export const RANGES = { seed: [0, 999_999], rps: [1, 50] } as const;
export const SPEEDS = [1, 3, 10, 30, 60];

export function setupFor(story: StoryId = 'basics', seed = 7): Setup {
  const { rps, speed, policy } = STORIES[story];
  return { story, seed, rps, speed, conditions: perProvider(() => 'healthy'), policy: { ...policy } };
}
