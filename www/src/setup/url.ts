import { CONDITIONS, type Condition, NAMES } from '../sim/providers.ts';
import { complaintAbout, POLICY_PATHS, TOGGLES } from './policy.ts';
import { RANGES, type Setup, SPEEDS, setupFor } from './setup.ts';
import { STORIES, type StoryId } from './stories.ts';

const MAX_QUERY_LENGTH = 2000;

function flatten({ conditions, policy, ...rest }: Setup): Record<string, unknown> {
  return { ...rest, ...conditions, ...Object.fromEntries(POLICY_PATHS.map((path) => [path, policy[path] ?? ''])) };
}

/** The story and the seed, and whatever differs from that story's own set-up. */
export function queryOf(setup: Setup): string {
  const usual = flatten(setupFor(setup.story));
  const entries = Object.entries(flatten(setup))
    .filter(([name, value]) => name === 'story' || name === 'seed' || value !== usual[name])
    .map(([name, value]) => [name, String(value)]);
  return `?${new URLSearchParams(entries)}`;
}

function refuse(name: string, text: string, expected: string): never {
  throw new RangeError(`${name} must be ${expected}, but is “${text.slice(0, 60)}”`);
}

function oneOf<Choice>(name: string, text: string, choices: Choice[]): Choice {
  const choice = choices.find((each) => String(each) === text.trim().toLowerCase());
  return choice ?? refuse(name, text, `one of ${choices.join(', ')}`);
}

function inRange(name: keyof typeof RANGES, text: string): number {
  const [[least, most], value] = [RANGES[name], Number(text)];
  const fits = /^\s*\d+\s*$/.test(text) && value >= least && value <= most;
  return fits ? value : refuse(name, text, `a whole number from ${least} to ${most}`);
}

/** Throws an error that names what is damaged. Other parameters, such as a mailer adds, are ignored. */
export function setupOf(query: string): Setup {
  if (query.length > MAX_QUERY_LENGTH) throw new RangeError(`it is longer than ${MAX_QUERY_LENGTH} characters`);
  const given = Object.fromEntries(new URLSearchParams(query));
  const setup = setupFor(oneOf('story', given.story ?? 'basics', Object.keys(STORIES) as StoryId[]));
  for (const name of ['seed', 'rps'] as const) if (given[name] !== undefined) setup[name] = inRange(name, given[name]);
  if (given.speed !== undefined) setup.speed = oneOf('speed', given.speed, SPEEDS);
  for (const name of NAMES) {
    setup.conditions[name] = oneOf(name, given[name] ?? 'healthy', Object.keys(CONDITIONS) as Condition[]);
  }
  for (const path of POLICY_PATHS) {
    const text = given[path];
    if (text !== undefined) setup.policy[path] = text && path in TOGGLES ? oneOf(path, text, ['on', 'off']) : text;
  }
  const complaint = complaintAbout(setup.policy);
  if (complaint) throw new RangeError(complaint);
  return setup;
}
