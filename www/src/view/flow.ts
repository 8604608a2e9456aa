import type { BreakerState } from 'llm-breakwater';
import { NAMES, perProvider } from '../sim/providers.ts';
import type { Simulation } from '../sim/simulation.ts';
import type { Trace } from '../sim/trace.ts';
import { type Pen, Surface } from './canvas.ts';
import { html } from './dom.ts';
import { Dot, type Stop, type Track } from './dot.ts';
import { colours, FONT, reducedMotion } from './theme.ts';
import { STATE_NAMES } from './words.ts';

const STOPS: Record<Stop, string> = { app: 'Your app', primary: 'Primary', backup: 'Backup', template: 'Template' };
/** Under heavy traffic only some calls get a dot. */
const MAX_DOTS = 48;
const DOT_GAP_MS = 70;
const LEVER = { top: 24, length: 32, angles: { closed: 0, half_open: 0.38, open: 0.95 } };

/** The chain as a circuit, with a switch for each breaker, and calls that travel along it. */
export class Flow {
  readonly #surface = new Surface('Calls travel from your app to the primary, then the backup, then the template.');
  readonly #angles = perProvider(() => 0);
  readonly #track: Track = { x: { app: 0, primary: 0, backup: 0, template: 0 }, railY: 22, stopY: 0 };
  #dots: Dot[] = [];
  #lastDotAt = 0;
  #lastCallAt = -1;
  #lastFrameAt = 0;

  constructor(root: HTMLElement) {
    const stops = Object.entries(STOPS).map(([stop, label]) => html('span', { 'data-stop': stop }, label));
    root.append(this.#surface.canvas, html('div', { class: 'stops', 'aria-hidden': 'true' }, ...stops));
    new ResizeObserver(() => {
      for (const each of stops) this.#track.x[each.dataset.stop as Stop] = each.offsetLeft + each.offsetWidth / 2;
      this.#track.stopY = this.#surface.canvas.clientHeight - 9;
    }).observe(root);
  }

  follow(simulation: Simulation): void {
    this.#dots = [];
    simulation.onCall = (trace) => this.#add(trace);
  }

  #add(trace: Trace): void {
    const isProbe = trace.spans.some((span) => span.kind === 'attempt' && span.role === 'probe');
    const isBurst = trace.from === this.#lastCallAt;
    const isDue = isProbe || isBurst || performance.now() - this.#lastDotAt >= DOT_GAP_MS;
    this.#lastCallAt = trace.from;
    if (!isDue || reducedMotion.matches || this.#dots.length >= MAX_DOTS) return;
    this.#lastDotAt = performance.now();
    this.#dots.push(new Dot(trace, this.#track));
  }

  draw(simulation: Simulation, realNow: number, speed: number): void {
    const elapsedMs = Math.min(realNow - this.#lastFrameAt, 100);
    this.#lastFrameAt = realNow;
    const pen = this.#surface.begin();
    Object.assign(pen, { lineCap: 'round', lineJoin: 'round', font: `600 12px ${FONT}`, textBaseline: 'middle' });
    this.#drawWires(pen);
    for (const name of NAMES) {
      const state = simulation.breakers[name].at(-1)?.state ?? 'closed';
      const ease = reducedMotion.matches ? 1 : Math.min(1, elapsedMs / 60);
      this.#angles[name] += (LEVER.angles[state] - this.#angles[name]) * ease;
      this.#drawSwitch(pen, this.#track.x[name], this.#angles[name], state);
    }
    for (const dot of this.#dots) {
      // They move during a pause too, until they have caught up with their calls.
      dot.move(this.#track, speed > 1 ? elapsedMs * 1.6 : elapsedMs);
      dot.draw(pen, this.#track);
    }
    this.#dots = this.#dots.filter((dot) => !dot.isGone);
  }

  #drawWires(pen: Pen): void {
    const { x, railY } = this.#track;
    const bottom = this.#surface.height;
    const rail = `M${x.app} ${bottom}V${railY + 10}q0-10 10-10H${x.template - 10}q10 0 10 10V${bottom}`;
    const drops = NAMES.map((name) => `M${x[name]} ${railY}v${LEVER.top}m0 ${LEVER.length}V${bottom}`);
    Object.assign(pen, { strokeStyle: colours.wire, lineWidth: 2.5 });
    pen.stroke(new Path2D(rail + drops.join('')));
  }

  #drawSwitch(pen: Pen, x: number, angle: number, state: BreakerState): void {
    const top = this.#track.railY + LEVER.top;
    Object.assign(pen, { strokeStyle: colours[state], fillStyle: colours[state], lineWidth: 4 });
    pen.stroke(new Path2D(`M${x} ${top}l${-Math.sin(angle) * LEVER.length} ${Math.cos(angle) * LEVER.length}`));
    pen.fillText(STATE_NAMES[state].toLowerCase(), x + 11, top + LEVER.length / 2);
    Object.assign(pen, { fillStyle: colours.panel, lineWidth: 2.5 });
    for (const y of [top, top + LEVER.length]) {
      pen.beginPath();
      pen.arc(x, y, 4, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }
}
