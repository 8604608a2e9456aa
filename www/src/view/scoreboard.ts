import type { Tally } from '../sim/tally.ts';
import { html, setText, type View } from './dom.ts';
import { count, dollars, percent, seconds } from './format.ts';
import { CLIENTS } from './words.ts';

const answers = ({ results }: Tally): number => results.primary + results.backup;

const ROWS: Record<string, (tally: Tally) => string> = {
  'Errors that users saw': ({ results }) => count(results.error),
  'From the primary': (tally) => percent(tally.results.primary, tally.calls),
  'From the backup': (tally) => percent(tally.results.backup, tally.calls),
  'From the template': (tally) => percent(tally.results.template, tally.calls),
  'Time to reply, p95': ({ durations }) => seconds(durations.p95),
  'Calls sent into a fault': ({ providers }) => count(providers.faultyCalls),
  'Cost of 1,000 answers': (tally) =>
    answers(tally) ? dollars((1000 * tally.providers.spentUsd) / answers(tally)) : '–',
};

export function scoreboard(root: HTMLElement): View {
  const rows = Object.entries(ROWS).map(([label, figure]) => ({ label, figure, ours: html('td'), theirs: html('td') }));
  const heads = Object.values(CLIENTS).map((name) => html('th', { scope: 'col' }, name));
  const lines = rows.map(({ label, ours, theirs }) =>
    html('tr', {}, html('th', { scope: 'row' }, label), ours, theirs),
  );
  root.append(
    html(
      'table',
      { class: 'score' },
      html('thead', {}, html('tr', {}, html('td'), ...heads)),
      html('tbody', {}, ...lines),
    ),
  );
  return ({ breakwater, baseline }) => {
    for (const { figure, ours, theirs } of rows) {
      setText(ours, figure(breakwater));
      setText(theirs, figure(baseline));
    }
  };
}
