import type { AttemptSpan, Span, Trace } from '../sim/trace.ts';
import { html } from './dom.ts';
import { clockTime, seconds } from './format.ts';
import { RESULT_NAMES, reasonName } from './words.ts';

const refusalOf = ({ status }: AttemptSpan): number | undefined => (status === 200 ? undefined : status);

/** A span's label, what came of it, and the look of its bar. */
function describe(span: Span): [label: string, detail: string, look: string] {
  if (span.kind === 'wait') return ['Wait', reasonName(span.reason), 'wait'];
  const target = RESULT_NAMES[span.target];
  if (span.kind === 'skip') return [target, `skipped: ${reasonName(span.reason)}`, 'skip'];
  const label = span.role === 'attempt' ? target : `${target}, ${span.role}`;
  if (span.class === 'ok') return [label, '✓ answered', span.target];
  if (span.class === 'cancelled') return [label, 'overtaken', 'wait'];
  const status = refusalOf(span) ? ` (${span.status})` : '';
  return [label, `✕ ${span.class?.replace('_', ' ')}${status}`, 'error'];
}

export function summaryOf({ spans, end }: Trace): string {
  const steps = spans.flatMap((span) => {
    if (span.kind !== 'attempt') return span.kind;
    const role = span.role === 'attempt' ? [] : [span.role];
    return span.class === 'ok' || span.class === 'cancelled' ? role : [...role, `✕ ${refusalOf(span) ?? span.class}`];
  });
  return [...new Set(steps), RESULT_NAMES[end?.result ?? 'error']].join(' → ');
}

/** A call that has ended, on an axis from its start to its deadline. */
export function waterfall(trace: Trace, deadlineMs: number): HTMLElement[] {
  const { at: endedAt = trace.from, result = 'error', class: kind } = trace.end ?? {};
  const share = (ms: number): string => `${Math.min(100, (100 * ms) / deadlineMs)}%`;

  function row([label, detail, look]: ReturnType<typeof describe>, from: number, to = endedAt): HTMLElement {
    const bar = html('i', { 'data-key': look });
    Object.assign(bar.style, { left: share(from - trace.from), width: share(to - from) });
    const words = html('span', {}, html('b', {}, label), ` ${detail}${to > from ? `, ${seconds(to - from)}` : ''}`);
    return html('li', {}, words, html('div', { class: 'track' }, bar));
  }

  const rows = trace.spans.map((span) => row(describe(span), span.from, span.to));
  if (result === 'template') rows.push(row(['Template', '✓ served', result], endedAt));
  if (result === 'error') rows.push(row(['Gave up', `✕ ${kind?.replace('_', ' ')}`, result], endedAt));
  const title = `Call ${trace.number}, sent at ${clockTime(trace.from)}, took ${seconds(endedAt - trace.from)}`;
  return [
    html('h3', {}, title),
    html('p', { class: 'scale' }, html('span', {}, '0 s'), html('span', {}, `deadline ${seconds(deadlineMs)}`)),
    html('ol', {}, ...rows),
  ];
}
