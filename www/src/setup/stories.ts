import type { Condition, Name } from '../sim/providers.ts';
import type { PolicyText } from './policy.ts';

/** A moment at which the providers change. `burst` calls arrive at that very instant. */
export interface Scene extends Partial<Record<Name, Condition>> {
  atMs: number;
  title: string;
  text: string;
  burst?: number;
}

export interface Story {
  label: string;
  /** It is also how much time the charts show, so it is at most `KEPT.samples` times `sampleMs`. */
  durationMs: number;
  sampleMs: number;
  speed: number;
  rps: number;
  policy: PolicyText;
  scenes: Scene[];
}

const SECOND = 1000;
const MINUTE = 60 * SECOND;

const basics: Story = {
  label: 'Breaker basics',
  durationMs: 48 * SECOND,
  sampleMs: SECOND,
  speed: 1,
  rps: 6,
  policy: { deadlineMs: '10000', 'breaker.failures': '5', 'breaker.openMs': '6000' },
  scenes: [
    {
      atMs: 0,
      title: 'All is well.',
      text: 'Each dot is a call. The primary’s breaker is closed, like a closed circuit, so calls flow into it.',
    },
    {
      atMs: 6 * SECOND,
      primary: 'overloaded',
      title: 'The primary goes down.',
      text: 'Calls bounce off it and on to the backup. After a few failures its breaker opens, and calls stop trying it.',
    },
    {
      atMs: 12 * SECOND,
      title: 'Is it back yet?',
      text: 'After a cool-down the breaker is half-open: one call goes in as a probe. If that fails, it opens again.',
    },
    {
      atMs: 20 * SECOND,
      backup: 'overloaded',
      title: 'Now the backup fails too.',
      text: 'With both breakers open, calls run to the end of the chain and get your template at once.',
    },
    {
      atMs: 26 * SECOND,
      backup: 'healthy',
      title: 'The backup recovers.',
      text: 'Nobody tells the policy. Its next probe succeeds, and that closes the breaker.',
    },
    {
      atMs: 37 * SECOND,
      primary: 'healthy',
      title: 'So does the primary.',
      text: 'One good probe, and traffic comes home. Below, see how a plain retry loop did with the same calls.',
    },
  ],
};

const outage: Story = {
  label: 'The 11-minute outage',
  durationMs: 14 * MINUTE,
  sampleMs: 10 * SECOND,
  speed: 30,
  rps: 2,
  policy: { deadlineMs: '10000' },
  scenes: [
    { atMs: 0, title: 'An ordinary afternoon.', text: 'Two calls a second, a deadline, and the default policy.' },
    {
      atMs: 90 * SECOND,
      primary: 'overloaded',
      title: 'The primary answers 529 for eleven minutes.',
      text: 'Fixed retries send it four times the traffic, and still fail. Breakwater moves to the backup.',
    },
    {
      atMs: 6 * MINUTE,
      title: 'The outage drags on.',
      text: 'The cool-down grows with its age, so the probes on the timeline spread out.',
    },
    {
      atMs: 12.5 * MINUTE,
      primary: 'healthy',
      title: 'The primary is back.',
      text: 'One good probe closes the breaker, and the better model has its traffic again.',
    },
  ],
};

const herd: Story = {
  label: 'Thundering herd',
  durationMs: 30 * SECOND,
  sampleMs: SECOND / 4,
  speed: 1,
  rps: 1,
  policy: { deadlineMs: '30000', fallback: 'off', lastResort: 'off' },
  scenes: [
    {
      atMs: 0,
      primary: 'crowded',
      title: 'One provider, and no fallback.',
      text: 'It has room for ten calls a second, and does not say so.',
    },
    {
      atMs: 3 * SECOND,
      burst: 120,
      title: '120 calls arrive in the same instant.',
      text: 'Without jitter, the refused ones all come back together, three times. See the spikes in the load chart.',
    },
    {
      atMs: 9 * SECOND,
      title: 'With jitter, the herd becomes a queue.',
      text: 'Fixed retries have given up. Breakwater spreads its calls out, and lets the line in at a pace.',
    },
  ],
};

const brownout: Story = {
  label: 'Brownout',
  durationMs: 6 * MINUTE,
  sampleMs: 4 * SECOND,
  speed: 10,
  rps: 3,
  policy: { deadlineMs: '20000' },
  scenes: [
    { atMs: 0, title: 'Learning what is normal.', text: 'The policy measures each target. You set no timeout.' },
    {
      atMs: 80 * SECOND,
      primary: 'slow',
      title: 'No errors, but six times slower.',
      text: 'A retry loop sees nothing wrong. Breakwater overtakes late calls with a hedge, and opens the breaker.',
    },
    {
      atMs: 270 * SECOND,
      primary: 'healthy',
      title: 'The primary is quick again.',
      text: 'A probe comes back in good time, and the breaker closes.',
    },
  ],
};

const limit: Story = {
  label: 'Rate limit',
  durationMs: 4 * MINUTE,
  sampleMs: 3 * SECOND,
  speed: 10,
  rps: 8,
  policy: { deadlineMs: '10000' },
  scenes: [
    {
      atMs: 0,
      primary: 'capped',
      title: 'Eight calls a second, on a plan for three.',
      text: 'The primary’s allowance is running down, and its headers say so.',
    },
    {
      atMs: 40 * SECOND,
      title: 'The allowance is spent.',
      text: 'Breakwater reads the headers, and sends the excess to the backup. The breaker stays closed: busy is not broken.',
    },
    { atMs: 3 * MINUTE, primary: 'healthy', title: 'The limit is lifted.', text: 'Traffic returns to the primary.' },
  ],
};

const sandbox: Story = {
  label: 'Sandbox',
  durationMs: 2 * MINUTE,
  sampleMs: SECOND,
  speed: 1,
  rps: 6,
  policy: { deadlineMs: '10000' },
  scenes: [],
};

export const STORIES = { basics, outage, herd, brownout, limit, sandbox };
export type StoryId = keyof typeof STORIES;
