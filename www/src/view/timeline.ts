import { NAMES, type Name } from '../sim/providers.ts';
import type { Simulation } from '../sim/simulation.ts';
import { RESULTS, type Result, type Sample, totalOf } from '../sim/tally.ts';
import { type Pen, Surface, type Texture, textured } from './canvas.ts';
import { html, type View } from './dom.ts';
import { clockTime, TICKS_MS } from './format.ts';
import { colours, FONT } from './theme.ts';
import { CLIENTS, CONDITION_NAMES, RESULT_NAMES, STATE_NAMES } from './words.ts';

const TEXTURES: Record<Result, Texture | undefined> = {
  primary: undefined,
  backup: 'stripes',
  template: 'dots',
  error: 'cross',
};
const LANE = { label: 21, breaker: 20, results: 50, gap: 9 };

/** One drawing of the timeline, from the top down. */
class Drawing {
  readonly #pen: Pen;
  readonly #width: number;
  readonly #simulation: Simulation;
  #y = 0;

  constructor(surface: Surface, simulation: Simulation) {
    this.#pen = surface.begin();
    this.#width = surface.width;
    this.#simulation = simulation;
    this.#pen.textBaseline = 'middle';
  }

  #x(at: number): number {
    const [from, to] = this.#simulation.window;
    return Math.max(0, ((at - from) / (to - from)) * this.#width);
  }

  /** Each entry of a history, with where it begins and ends. */
  #stretches<Entry extends { at: number }>(history: Entry[]): [Entry, number, number][] {
    const now = this.#simulation.clock.now();
    return history.map((entry, index) => [entry, this.#x(entry.at), this.#x(history[index + 1]?.at ?? now)]);
  }

  #write(text: string, x: number, y: number, colour: string, room = Infinity): void {
    Object.assign(this.#pen, { fillStyle: colour, font: `600 11.5px ${FONT}` });
    if (this.#pen.measureText(text).width < room) this.#pen.fillText(text, x, y);
  }

  /** Starts a lane, and gives its top. */
  #lane(label: string, height: number): number {
    const top = this.#y + LANE.label;
    this.#write(label, 0, top - 11, colours.ink);
    this.#pen.fillStyle = colours.well;
    this.#pen.fillRect(0, top, this.#width, height);
    this.#y = top + height + LANE.gap;
    return top;
  }

  breaker(name: Name): void {
    const pen = this.#pen;
    const top = this.#lane(RESULT_NAMES[name], LANE.breaker);
    for (const [{ condition }, left, right] of this.#stretches(this.#simulation.conditions[name])) {
      if (condition === 'healthy' || right === left) continue;
      pen.fillStyle = colours.ink;
      pen.fillRect(left, top - 4, right - left - 1, 2);
      const x = Math.max(left, 56);
      this.#write(CONDITION_NAMES[condition], x, top - 11, colours.muted, right - x);
    }
    for (const [{ state }, left, right] of this.#stretches(this.#simulation.breakers[name])) {
      if (right === 0) continue;
      // Closed is a thin line, open a full bar, and half-open half a bar, so that shape alone tells them apart.
      const height = { closed: 4, open: LANE.breaker, half_open: LANE.breaker / 2 }[state];
      pen.fillStyle = colours[state];
      // A probe is brief, and would vanish from a long timeline.
      const from = state === 'half_open' ? Math.min(left, right - 2) : left;
      pen.clearRect(from, top, left - from, LANE.breaker);
      pen.fillRect(from, top + (LANE.breaker - height) / 2, right - from, height);
      if (state === 'open') this.#write('open', left + 6, top + LANE.breaker / 2, colours.panel, right - left - 10);
    }
  }

  /** Bars grow with the square root of their count, up to `most`, so that a burst does not flatten the rest. */
  results(label: string, samples: Sample[], most: number): void {
    const top = this.#lane(label, LANE.results);
    for (const { endMs, results } of samples) {
      const [left, right] = [this.#x(endMs - this.#simulation.story.sampleMs), this.#x(endMs)];
      const total = totalOf(results);
      let y = top + LANE.results;
      for (const result of RESULTS.filter((each) => results[each] > 0)) {
        const height = (results[result] / total) * Math.sqrt(total / most) * LANE.results;
        y -= height;
        this.#pen.fillStyle = textured(this.#pen, colours[result], TEXTURES[result]);
        this.#pen.fillRect(
          Math.round(left),
          y,
          Math.round(right) - Math.round(left) - (right - left > 5 ? 1 : 0),
          height,
        );
      }
    }
  }

  axis(): void {
    const [from, to] = this.#simulation.window;
    const tick = TICKS_MS.find((ms) => (ms / (to - from)) * this.#width > 60) ?? Infinity;
    for (let at = Math.ceil(from / tick) * tick; at < to; at += tick) {
      this.#write(clockTime(at), this.#x(at) + 4, this.#y + 3, colours.muted, this.#width - this.#x(at) - 4);
      this.#pen.fillRect(this.#x(at), this.#y - LANE.gap, 1, 14);
    }
  }
}

function legend(title: string, names: Record<string, string>): HTMLElement {
  const keys = Object.entries(names).map(([key, name]) => html('span', {}, html('i', { 'data-key': key }), name));
  return html('p', { class: 'legend' }, html('b', {}, title), ...keys);
}

export function timeline(root: HTMLElement): View {
  const surface = new Surface('Each provider’s faults and breaker states over time, and what each client’s users got.');
  root.append(
    surface.canvas,
    html('div', { class: 'legends' }, legend('Breaker', STATE_NAMES), legend('Reply', RESULT_NAMES)),
  );
  return (simulation) => {
    const drawing = new Drawing(surface, simulation);
    const [ours, theirs] = [simulation.breakwater.samples, simulation.baseline.samples];
    const most = Math.max(...[...ours, ...theirs].map(({ results }) => totalOf(results)));
    for (const name of NAMES) drawing.breaker(name);
    drawing.results(`Replies with ${CLIENTS.breakwater}`, ours, most);
    drawing.results(`Replies with ${CLIENTS.baseline.toLowerCase()}`, theirs, most);
    drawing.axis();
  };
}
