import { NAMES } from './providers.ts';
import type { Simulation } from './simulation.ts';

/** Virtual time moves in slices of this length, so that a pause takes hold at once. */
const SLICE_MS = 50;
const STEP_MS = 1000;
/** Real time that is owed beyond this is let go: a slow machine runs slower, and a hidden tab does not catch up. */
const MAX_OWED_MS = 100;

/** Moves a simulation's clock along with the real one. */
export class Player {
  simulation: Simulation;
  speed = 1;
  isPlaying = true;
  /** It has paused by itself, at the story's end. */
  isAtEnd = false;
  isStepping = false;
  /** The share of the chosen speed that this machine has lately reached. */
  reached = 1;
  #isAdvancing = false;
  #lastFrameAt = 0;

  constructor(simulation: Simulation) {
    this.simulation = simulation;
  }

  load(simulation: Simulation): void {
    this.simulation = simulation;
    this.setPlaying(true);
  }

  setPlaying(isPlaying: boolean): void {
    this.isPlaying = isPlaying;
    this.isAtEnd = false;
  }

  /** Is called on each animation frame. */
  async frame(realNow: number): Promise<void> {
    if (this.#isAdvancing) return;
    const { simulation } = this;
    const realMs = Math.max(1, realNow - this.#lastFrameAt);
    const owedMs = Math.round(Math.min(realMs, MAX_OWED_MS) * this.speed);
    this.reached += (Math.min(1, MAX_OWED_MS / realMs) - this.reached) * 0.2;
    this.#lastFrameAt = realNow;
    if (!this.isPlaying) return;
    const leftMs = simulation.story.durationMs - simulation.clock.now();
    const mayEnd = simulation.scene !== undefined && leftMs > 0;
    await this.#advance(mayEnd ? Math.min(owedMs, leftMs) : owedMs, () => this.isPlaying);
    if (mayEnd && this.simulation.clock.now() === simulation.story.durationMs) {
      this.isPlaying = false;
      this.isAtEnd = true;
    }
  }

  /** Pauses, and moves on by a second, or to the next change of a breaker if that comes first. */
  async step(): Promise<void> {
    this.setPlaying(false);
    this.isStepping = true;
    const { breakers } = this.simulation;
    const before = NAMES.map((name) => breakers[name].at(-1));
    await this.#advance(STEP_MS, () => NAMES.every((name, index) => breakers[name].at(-1) === before[index]));
    this.isStepping = false;
  }

  async #advance(ms: number, goesOn: () => boolean): Promise<void> {
    const { simulation } = this;
    this.#isAdvancing = true;
    for (let leftMs = ms; leftMs > 0 && goesOn() && simulation === this.simulation; leftMs -= SLICE_MS) {
      await simulation.clock.advance(Math.min(leftMs, SLICE_MS));
    }
    this.#isAdvancing = false;
  }
}
