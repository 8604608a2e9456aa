import type { BreakerState } from 'llm-breakwater';
import type { BreakerChange } from '../sim/simulation.ts';
import { svg } from './dom.ts';
import { STATE_NAMES } from './words.ts';

const Y = 52;
const RADIUS = 33;
const X: Record<BreakerState, number> = { closed: 42, open: 180, half_open: 318 };

/** By the states that each joins: its line, its head, and its label's text and place. */
const ARROWS: Record<string, [line: string, head: string, label: string, x: number, y: number]> = {
  'closed open': ['M82 52H138', 'm-6-4 6 4-6 4', 'failures', 110, 43],
  'open half_open': ['M219 40Q249 28 279 40', 'm-4-6 4 6-7 1.5', 'cool-down', 249, 24],
  'half_open open': ['M279 64Q249 76 220 64', 'm4 6-4-6 7-1.5', 'probe fails', 249, 86],
  'half_open closed': ['M318 91v7q0 12-12 12H54q-12 0-12-12v-6', 'm-4 6 4-6 4 6', 'probe succeeds', 180, 125],
};

/** The three states. It marks the present one, the arrow that led there, and what is left of a cool-down. */
export function breakerDiagram(): [SVGElement, (history: BreakerChange[], now: number) => void] {
  const arrows = Object.entries(ARROWS).map(([joins, [line, head, label, x, y]]) =>
    svg('g', { class: 'arrow', 'data-joins': joins }, svg('path', { d: line + head }), svg('text', { x, y }, label)),
  );
  const states = (Object.keys(X) as BreakerState[]).map((state) =>
    svg(
      'g',
      { class: 'state', 'data-state': state },
      svg('circle', { cx: X[state], cy: Y, r: RADIUS }),
      svg('text', { x: X[state], y: Y + 4 }, STATE_NAMES[state]),
    ),
  );
  const ring = svg('circle', { class: 'cool-down', cx: X.open, cy: Y, r: RADIUS + 5, pathLength: 1 });
  const root = svg(
    'svg',
    { class: 'diagram', viewBox: '0 8 360 124', 'aria-hidden': 'true' },
    ...arrows,
    ...states,
    ring,
  );

  function show(history: BreakerChange[], now: number): void {
    const { state, at, untilMs = at } = history.at(-1) as BreakerChange;
    const joins = `${history.at(-2)?.state} ${state}`;
    for (const each of states) each.classList.toggle('current', each.dataset.state === state);
    for (const each of arrows) each.classList.toggle('current', each.dataset.joins === joins);
    ring.style.strokeDasharray = `${untilMs > now ? (untilMs - now) / (untilMs - at) : 0} 1`;
  }
  return [root, show];
}
