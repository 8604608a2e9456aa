import { styleText } from 'node:util';
import type { BreakerState, Cause, PolicyEvent, Report, Stats } from 'llm-breakwater';

const STATES = {
  closed: styleText('green', '● closed   '),
  open: styleText('red', '○ open     '),
  half_open: styleText('yellow', '◐ half-open'),
} satisfies Record<BreakerState, string>;

const CAUSES: Partial<Record<Cause, string>> = {
  streak: 'too many failures in a row',
  probe: 'the cool-down is over, so one call tests it',
  probe_failed: 'the probe failed',
  probe_succeeded: 'the probe succeeded',
};

const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

function why({ attempts, skipped }: Report): string {
  const failures = attempts
    .filter((attempt) => attempt.class !== 'ok')
    .map(({ target, class: kind, status }) => `${target} ${kind}${status ? ` (${status})` : ''}`);
  const skips = skipped.map(({ target, reason }) => `${target} skipped (${reason})`);
  return [...skips, ...failures].join(', ') || 'first try';
}

/** Writes the run as a table, a line at a time. */
export class Printer {
  readonly #began = Date.now();

  constructor() {
    console.log(styleText('bold', '\nBreakwater: three real SDKs, two fake providers on loopback, one outage\n'));
    console.log(styleText('dim', '   time  SDK        answered by  primary      backup       why'));
  }

  scene(text: string): void {
    console.log();
    this.#line(styleText(['bold', 'cyan'], text));
  }

  event(event: PolicyEvent): void {
    if (event.type !== 'breaker') return;
    const pause = event.untilMs ? `, for ${seconds(event.untilMs - event.at)}` : '';
    const change = `${event.target}'s breaker is ${event.state.replace('_', '-')}${pause}`;
    this.#line(`${styleText('magenta', `» ${change}`)}: ${CAUSES[event.reason] ?? event.reason}`);
  }

  answer(sdk: string, report: Report, { targets }: Stats): void {
    const servedBy = styleText(report.degraded ? 'yellow' : 'green', String(report.servedBy).padEnd(11));
    const breakers = Object.values(targets).map(({ breaker }) => STATES[breaker]);
    this.#line([sdk.padEnd(9), servedBy, ...breakers, why(report)].join('  '));
  }

  failure(sdk: string, problem: unknown): void {
    this.#line(`${sdk.padEnd(9)}  ${styleText('red', `FAILED: ${problem}`)}`);
  }

  summary(calls: number, whole: number, { workflows }: Stats): void {
    console.log(styleText('bold', `\n${whole} of ${calls} calls got a whole answer.`));
    console.log(`${workflows.default?.recovered} of them were saved by a retry or a fallback.\n`);
  }

  #line(text: string): void {
    console.log(`${styleText('dim', seconds(Date.now() - this.#began).padStart(7))}  ${text}`);
  }
}
