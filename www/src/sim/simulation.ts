import { type BreakerState, type Cause, createPolicy, type Policy, type PolicyEvent } from 'llm-breakwater';
import { virtualClock } from 'llm-breakwater/testing';
import { DEFAULT_DEADLINE_MS, optionsOf } from '../setup/policy.ts';
import type { Setup } from '../setup/setup.ts';
import { type Scene, STORIES, type Story } from '../setup/stories.ts';
import { threeFixedRetries } from './baseline.ts';
import { KEPT, keep } from './kept.ts';
import { type Condition, chatRequest, chatURL, NAMES, type Name, Providers, perProvider } from './providers.ts';
import { seededRandom } from './random.ts';
import { Tally } from './tally.ts';
import { Trace } from './trace.ts';

export interface BreakerChange {
  at: number;
  state: BreakerState;
  reason?: Cause;
  untilMs?: number;
}

/** One run: the same seeded traffic and faults for Breakwater and for the baseline. Its time starts at 0. */
export class Simulation {
  readonly clock = virtualClock(0);
  readonly breakwater = new Tally(new Providers(this.clock));
  readonly baseline = new Tally(new Providers(this.clock));
  readonly policy: Policy;
  readonly story: Story;
  readonly deadlineMs: number;
  /** Histories, oldest first. The last entry is how things stand. */
  readonly breakers = perProvider((): BreakerChange[] => [{ at: 0, state: 'closed' }]);
  readonly conditions = perProvider((): { at: number; condition: Condition }[] => []);
  /** The latest calls to have ended. */
  readonly traces = { all: [] as Trace[], eventful: [] as Trace[] };
  /** There is none once the visitor has taken over. */
  scene: Scene | undefined;
  onCall: ((trace: Trace) => void) | undefined;
  readonly #random: () => number;
  readonly #sceneTimers: unknown[];
  #arrivalTimer: unknown;
  #calls = 0;

  constructor(setup: Setup) {
    const options = optionsOf(setup.policy);
    this.policy = createPolicy({
      ...options,
      clock: this.clock,
      seed: setup.seed,
      fetch: this.breakwater.providers.fetch,
    });
    this.deadlineMs = options.deadlineMs ?? DEFAULT_DEADLINE_MS;
    this.story = STORIES[setup.story];
    this.#random = seededRandom(setup.seed);
    for (const name of NAMES) this.put(name, setup.conditions[name]);
    this.scene = this.story.scenes[0];
    this.#sceneTimers = this.story.scenes.map((scene) => this.clock.setTimeout(() => this.#enter(scene), scene.atMs));
    this.setTraffic(setup.rps);
    this.#sampleLater();
  }

  /** The stretch of time that the timeline and the charts show. */
  get window(): [number, number] {
    const end = Math.max(this.story.durationMs, this.clock.now());
    return [end - this.story.durationMs, end];
  }

  put(name: Name, condition: Condition): void {
    for (const { providers } of [this.breakwater, this.baseline]) providers.put(name, condition);
    keep(this.conditions[name], { at: this.clock.now(), condition }, KEPT.changes);
  }

  conditionOf(name: Name): Condition {
    return this.conditions[name].at(-1)?.condition ?? 'healthy';
  }

  /** Drops the rest of the story. The run goes on. */
  takeOver(): void {
    for (const timer of this.#sceneTimers) this.clock.clearTimeout(timer);
    this.scene = undefined;
  }

  setTraffic(perSecond: number): void {
    this.clock.clearTimeout(this.#arrivalTimer);
    const arrive = (): void => {
      this.#call();
      this.setTraffic(perSecond);
    };
    this.#arrivalTimer = this.clock.setTimeout(arrive, Math.round((1000 / perSecond) * (0.5 + this.#random())));
  }

  #enter(scene: Scene): void {
    this.scene = scene;
    for (const name of NAMES) if (scene[name]) this.put(name, scene[name]);
    for (let made = 0; made < (scene.burst ?? 0); made++) this.#call();
  }

  #sampleLater(): void {
    const { sampleMs } = this.story;
    this.clock.setTimeout(() => {
      for (const tally of [this.breakwater, this.baseline]) tally.closeInterval(this.clock.now(), sampleMs);
      this.#sampleLater();
    }, sampleMs);
  }

  #call(): void {
    // Hung calls under a long deadline would pile up without end.
    if (Math.max(this.breakwater.live, this.baseline.live) >= KEPT.liveCalls) return;
    const request = chatRequest(this.#random);
    void this.#callBreakwater(request);
    void this.#callBaseline(request);
  }

  async #callBreakwater(request: RequestInit): Promise<void> {
    const trace = new Trace(++this.#calls, this.clock.now());
    const { fetch } = this.policy.with({ onEvent: (event) => this.#note(trace, event) });
    this.breakwater.begin();
    const response = fetch(chatURL('primary'), request);
    this.onCall?.(trace);
    // A failure is scored from the call's outcome event, as a success is.
    await response.then((reply) => reply.arrayBuffer()).catch(() => {});
  }

  async #callBaseline(request: RequestInit): Promise<void> {
    const { baseline, clock } = this;
    const began = clock.now();
    baseline.begin();
    const answered = await threeFixedRetries(baseline.providers.fetch, request, clock, this.deadlineMs);
    baseline.end(answered ? 'primary' : 'error', clock.now() - began);
  }

  #note(trace: Trace, event: PolicyEvent): void {
    trace.note(event);
    if (event.type === 'breaker') keep(this.breakers[event.target as Name], event, KEPT.changes);
    if (event.type !== 'outcome' || !trace.end) return;
    this.breakwater.end(trace.end.result, event.durationMs);
    keep(this.traces.all, trace, KEPT.traces);
    if (trace.isEventful) keep(this.traces.eventful, trace, KEPT.traces);
  }
}
