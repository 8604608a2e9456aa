// The page's words for the library's.
import type { BreakerState, Cause, Reason } from 'llm-breakwater';
import type { Condition } from '../sim/providers.ts';
import type { Result } from '../sim/tally.ts';

export const CLIENTS = { breakwater: 'Breakwater', baseline: 'Fixed retries' };
export const STATE_NAMES: Record<BreakerState, string> = { closed: 'Closed', open: 'Open', half_open: 'Half-open' };

export const CAUSES: Record<Cause, string> = {
  streak: 'too many calls failed in a row',
  rate: 'most recent calls failed',
  count: 'too many calls failed in the window',
  slow: 'it stayed far slower than usual',
  probe: 'the cool-down ended',
  probe_failed: 'the probe failed',
  probe_succeeded: 'the probe succeeded',
  forced: 'an operator opened it',
  reset: 'an operator reset it',
  shared: 'another instance said so',
};

export const CONDITION_NAMES: Record<Condition, string> = {
  healthy: 'healthy',
  overloaded: '529 overloaded',
  rate_limited: '429 rate limited',
  hang: 'hanging',
  slow: '6× slower',
  cut: 'cutting answers',
  quota: 'out of quota',
  capped: '180 calls a minute',
  crowded: '10 calls a second',
};

export const RESULT_NAMES: Record<Result, string> = {
  primary: 'Primary',
  backup: 'Backup',
  template: 'Template',
  error: 'Error',
};

const REASONS: Partial<Record<Reason, string>> = {
  retry_after: 'Retry-After',
  open: 'breaker open',
  paced: 'pacing',
  quota: 'out of quota',
};
export const reasonName = (reason: Reason): string => REASONS[reason] ?? reason;
