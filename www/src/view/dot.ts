import type { Result } from '../sim/tally.ts';
import type { AttemptSpan, Trace } from '../sim/trace.ts';
import type { Pen } from './canvas.ts';
import { colours } from './theme.ts';

export type Stop = 'app' | Exclude<Result, 'error'>;

/** A rail runs along the top, and a wire drops from it to each stop. */
export interface Track {
  x: Record<Stop, number>;
  railY: number;
  stopY: number;
}

const FADE_MS = 350;

/** One call on its way down the chain. It replays the call's trace at a pace that the eye can follow. */
export class Dot {
  readonly #trace: Trace;
  /** Keeps dots that rest at the same stop apart. */
  readonly #offset: number;
  #x: number;
  #y: number;
  /** Which of the call's attempts it is showing. */
  #leg = 0;
  #isBouncing = false;
  #fadedMs = 0;

  constructor(trace: Trace, track: Track) {
    this.#trace = trace;
    this.#offset = ((trace.number * 0.618) % 1) * 8 - 4;
    this.#x = track.x.app;
    this.#y = track.stopY;
  }

  get isGone(): boolean {
    return this.#fadedMs >= FADE_MS;
  }

  get #attempts(): AttemptSpan[] {
    return this.#trace.spans.filter((span) => span.kind === 'attempt');
  }

  move(track: Track, elapsedMs: number): void {
    const { end } = this.#trace;
    const attempts = this.#attempts;
    const attempt = attempts[this.#leg];
    const stop = attempt?.target ?? (end?.result === 'template' ? 'template' : undefined);
    const distance = elapsedMs * (0.35 + (track.x.template - track.x.app) / 1100);

    if (this.#y === track.railY) this.#isBouncing = false;
    if (!stop) {
      // Nowhere to go yet, or at all: it queues on the rail, short of the primary.
      const place = track.x.app + (track.x.primary - track.x.app) * (0.5 + this.#offset * 0.07);
      if (this.#approach(track, place, track.railY, distance) && end) this.#fadedMs += elapsedMs;
    } else if (this.#approach(track, track.x[stop], track.stopY, distance)) {
      if (!attempt || attempt.class === 'ok') this.#fadedMs += elapsedMs;
      else if (attempt.class || attempts[this.#leg + 1]) {
        this.#isBouncing = attempt.class !== undefined && attempt.class !== 'cancelled';
        // A hedge that lost has nothing more to show.
        if (attempts.slice(0, this.#leg).some((earlier) => earlier.class === 'ok')) this.#fadedMs = FADE_MS;
        this.#leg++;
      }
    }
  }

  /** Goes up to the rail, along it, and down. It tells whether it is there. */
  #approach({ railY }: Track, x: number, y: number, distance: number): boolean {
    const towards = (from: number, to: number, most: number): number =>
      Math.abs(to - from) <= most ? to : from + Math.sign(to - from) * most;
    if (this.#x === x) this.#y = towards(this.#y, y, distance / 3);
    else if (this.#y !== railY) this.#y = towards(this.#y, railY, distance / 3);
    else this.#x = towards(this.#x, x, distance);
    return this.#x === x && this.#y === y;
  }

  draw(pen: Pen, { stopY, x: stops }: Track): void {
    const attempt = this.#attempts[this.#leg];
    const fade = Math.min(1, this.#fadedMs / FADE_MS);
    const isResting = this.#y === stopY && this.#x !== stops.app;
    const [x, y] = [this.#x + (isResting ? this.#offset * 7 : 0), this.#y];
    const result = this.#trace.end?.result;
    pen.globalAlpha = 1 - fade;
    pen.lineWidth = 2.5;
    pen.beginPath();
    if (this.#isBouncing || (!attempt && result === 'error')) {
      pen.strokeStyle = colours.error;
      pen.stroke(new Path2D(`M${x - 5} ${y - 5}l10 10m0-10l-10 10`));
    } else {
      const isProbe = attempt?.role === 'probe';
      pen.fillStyle = colours[isProbe ? 'half_open' : (attempt?.target ?? (result === 'template' ? result : 'muted'))];
      pen.strokeStyle = colours.panel;
      pen.arc(x, y, (isProbe ? 7 : 5) + fade * 3, 0, 2 * Math.PI);
      pen.stroke();
      pen.fill();
      if (isProbe) pen.fillText('probe', x - 48, y - 10);
    }
    pen.globalAlpha = 1;
  }
}
