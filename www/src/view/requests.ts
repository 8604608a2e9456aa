import type { Simulation } from '../sim/simulation.ts';
import type { Trace } from '../sim/trace.ts';
import { choices, html, type View } from './dom.ts';
import { seconds } from './format.ts';
import { summaryOf, waterfall } from './waterfall.ts';

const SHOWN = 6;
const REFRESH_MS = 800;

type Filter = keyof Simulation['traces'];
const FILTERS: [Filter, string][] = [
  ['eventful', 'Calls that met trouble'],
  ['all', 'All calls'],
];

/** The latest calls, and the waterfall of one: the one in which most happened, until the visitor picks another. */
export function requests(root: HTMLElement): View {
  const list = html('div', { class: 'calls' });
  const detail = html('div', { class: 'waterfall' });
  const [filters, showFilter] = choices('Which calls', FILTERS, (chosen) => {
    filter = chosen;
    picked = undefined;
    render();
  });
  root.append(html('div', { class: 'inspector' }, html('div', {}, filters, list), detail));

  let filter: Filter = 'eventful';
  let run: Simulation;
  let listed: Trace[] = [];
  let picked: Trace | undefined;
  let renderedAt = 0;
  showFilter(filter);

  function showDetail(): void {
    const trace = picked ?? listed.toSorted((a, b) => b.spans.length - a.spans.length)[0];
    detail.replaceChildren(...(trace ? waterfall(trace, run.deadlineMs) : []));
    for (const [index, item] of list.querySelectorAll('button').entries())
      item.ariaPressed = String(listed[index] === trace);
  }

  function item(trace: Trace): HTMLElement {
    const onclick = (): void => {
      picked = trace;
      showDetail();
    };
    return html(
      'button',
      { type: 'button', onclick },
      html('i', { 'data-key': trace.end?.result ?? 'error' }),
      html('span', {}, `#${trace.number}`),
      html('span', {}, summaryOf(trace)),
      html('span', {}, seconds((trace.end?.at ?? trace.from) - trace.from)),
    );
  }

  function render(): void {
    renderedAt = performance.now();
    listed = run.traces[filter].slice(-SHOWN).reverse();
    list.replaceChildren(...(listed.length ? listed.map(item) : [html('p', { class: 'hint' }, 'None so far.')]));
    showDetail();
  }

  return (simulation) => {
    if (simulation !== run) {
      run = simulation;
      picked = undefined;
      return render();
    }
    // The list holds still under the pointer and the keyboard, or nothing in it could be picked.
    const isInUse = listed.length > 0 && list.matches(':hover, :has(:focus-visible)');
    if (!isInUse && run.traces[filter].at(-1) !== listed[0] && performance.now() - renderedAt > REFRESH_MS) render();
  };
}
