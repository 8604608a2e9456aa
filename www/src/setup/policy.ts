// The policy as the editor and the URL hold it: text by option path. Only the library judges it.
import { createPolicy, type PolicyOptions } from 'llm-breakwater';
import { TARGETS } from '../sim/providers.ts';

export const DEFAULT_DEADLINE_MS = 570_000;
export const TEMPLATE = 'We are very busy just now. Your message is saved, and we will reply soon.';

/** Each with its label, and with what holds when it is left empty. */
export const NUMBERS = {
  deadlineMs: ['Deadline', String(DEFAULT_DEADLINE_MS)],
  attemptMs: ['One attempt', 'none'],
  'retry.attempts': ['Attempts', '5'],
  'retry.baseMs': ['First backoff', '500'],
  'retry.maxWaitMs': ['All waiting', '60000'],
  'breaker.failures': ['Failures to open', 'adaptive'],
  'breaker.withinMs': ['Counted within', 'in a row'],
  'breaker.openMs': ['Cool-down', 'adaptive'],
  'breaker.slowForMs': ['Slowness to open', '60000'],
} as const;

/** Each is on, unless its text is `off`. */
export const TOGGLES = {
  fallback: 'Fall back to the backup',
  lastResort: 'Template as last resort',
  hedge: 'Hedge late calls',
};

export type PolicyPath = keyof typeof NUMBERS | keyof typeof TOGGLES;
export type PolicyText = Partial<Record<PolicyPath, string>>;
export const POLICY_PATHS = Object.keys({ ...NUMBERS, ...TOGGLES }) as PolicyPath[];

/** The options that are plain data. Text that is no number is passed on as it is, for the core to name. */
export function settingsOf(policy: PolicyText): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  for (const path of Object.keys(NUMBERS) as PolicyPath[]) {
    const text = policy[path]?.trim();
    if (!text) continue;
    const number = Number(text.replace(/(?<=\d)[_, ](?=\d{3}(?!\d))/g, ''));
    const value = Number.isNaN(number) ? text : number;
    const [outer, inner] = path.split('.') as [string, string?];
    settings[outer] = inner ? { ...(settings[outer] as object), [inner]: value } : value;
  }
  if (policy.hedge === 'off') settings.hedge = false;
  if (policy.fallback === 'off') settings.chain = ['primary'];
  return settings;
}

export function optionsOf(policy: PolicyText): PolicyOptions {
  const lastResort = () => Response.json({ choices: [{ message: { role: 'assistant', content: TEMPLATE } }] });
  return { ...settingsOf(policy), targets: TARGETS, lastResort: policy.lastResort === 'off' ? undefined : lastResort };
}

/** What `createPolicy` has against it, if anything. */
export function complaintAbout(policy: PolicyText): string | undefined {
  try {
    createPolicy(optionsOf(policy));
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
