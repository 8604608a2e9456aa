import type { PolicyText } from './setup/policy.ts';
import { type Setup, setupFor } from './setup/setup.ts';
import type { StoryId } from './setup/stories.ts';
import { Player } from './sim/player.ts';
import { type Condition, type Name, perProvider } from './sim/providers.ts';
import { Simulation } from './sim/simulation.ts';

/** All that a visitor can do. It keeps the set-up and the run in step, and fires `change` and `restart`. */
export class Session extends EventTarget {
  setup: Setup;
  readonly player: Player;

  constructor(setup: Setup) {
    super();
    this.setup = setup;
    this.player = new Player(new Simulation(setup));
    this.player.speed = setup.speed;
  }

  tell(story: StoryId): void {
    this.restart(setupFor(story, this.setup.seed));
  }

  restart(changes: Partial<Setup> = {}): void {
    this.#change(changes);
    this.player.load(new Simulation(this.setup));
    this.dispatchEvent(new Event('restart'));
  }

  setPolicy(policy: PolicyText): void {
    this.restart({ policy });
  }

  setSpeed(speed: number): void {
    this.#change({ speed });
  }

  setTraffic(rps: number): void {
    this.player.simulation.setTraffic(rps);
    this.#change({ rps });
  }

  /** Breaking a provider by hand turns a story into the sandbox, without starting again. */
  put(name: Name, condition: Condition): void {
    const { player } = this;
    player.simulation.takeOver();
    player.simulation.put(name, condition);
    if (player.isAtEnd) player.setPlaying(true);
    this.#change({ story: 'sandbox', conditions: perProvider((each) => player.simulation.conditionOf(each)) });
  }

  #change(changes: Partial<Setup>): void {
    this.setup = { ...this.setup, ...changes };
    this.player.speed = this.setup.speed;
    this.dispatchEvent(new Event('change'));
  }
}
