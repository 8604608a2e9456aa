import type { Player } from '../sim/player.ts';
import type { Simulation } from '../sim/simulation.ts';
import { html, setText, type View } from './dom.ts';
import { count, seconds } from './format.ts';

const SANDBOX = {
  title: 'You are in charge.',
  text: 'Break a provider with its switches below, and watch its breaker. Then heal it.',
};

function verdict({ breakwater: ours, baseline: theirs }: Simulation): typeof SANDBOX {
  const title =
    ours.results.error + theirs.results.error > 0
      ? `Errors: ${count(ours.results.error)} with Breakwater, ${count(theirs.results.error)} with fixed retries.`
      : `p95: ${seconds(ours.durations.p95)} with Breakwater, ${seconds(theirs.durations.p95)} with fixed retries.`;
  return { title, text: 'That is the end of this story. Pick another, tune the policy, or break a provider yourself.' };
}

/** Says what is going on, and how far along the story is. */
export function narration(root: HTMLElement, player: Player): View {
  const [title, text] = [html('h2'), html('p')];
  const progress = html('div', { class: 'progress', 'aria-hidden': 'true' });
  root.append(html('div', { 'aria-live': 'polite', 'aria-atomic': 'true' }, title, text), progress);

  return (simulation) => {
    const { scene, story, clock } = simulation;
    const words = player.isAtEnd ? verdict(simulation) : (scene ?? SANDBOX);
    setText(title, words.title);
    setText(text, words.text);
    const scenes = scene ? story.scenes : [];
    if (progress.children.length !== scenes.length) progress.replaceChildren(...scenes.map(() => html('i')));
    for (const [index, { atMs }] of scenes.entries()) {
      const done = (clock.now() - atMs) / ((scenes[index + 1]?.atMs ?? story.durationMs) - atMs);
      (progress.children[index] as HTMLElement).style.setProperty('--done', `${Math.min(1, Math.max(0, done)) * 100}%`);
    }
  };
}
