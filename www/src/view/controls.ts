import type { Session } from '../session.ts';
import { RANGES, SPEEDS } from '../setup/setup.ts';
import { STORIES, type StoryId } from '../setup/stories.ts';
import { choices, html, setText, svg, type View } from './dom.ts';
import { clockTime } from './format.ts';

const ICONS = {
  Play: 'M4 2l10 6-10 6z',
  Pause: 'M3 2h4v12H3zM9 2h4v12H9z',
  Step: 'M2 2l9 6-9 6zM11.5 2H14v12h-2.5z',
  Restart: 'M14 2L5 8l9 6zM2 2h2.5v12H2z',
};

function button(name: keyof typeof ICONS, onclick: () => void): [HTMLElement, (name: keyof typeof ICONS) => void] {
  const [icon, label] = [svg('path', { d: ICONS[name] }), html('span', {}, name)];
  const show = (next: keyof typeof ICONS): void => {
    icon.setAttribute('d', ICONS[next]);
    setText(label, next);
  };
  const picture = svg('svg', { viewBox: '0 0 16 16', 'aria-hidden': 'true' }, icon);
  return [html('button', { type: 'button', onclick }, picture, label), show];
}

export function storyPicker(root: HTMLElement, session: Session): View {
  const labels = Object.entries(STORIES).map(([id, { label }]): [StoryId, string] => [id as StoryId, label]);
  const [picker, show] = choices('Story', labels, (story) => session.tell(story));
  root.append(picker);
  return () => show(session.setup.story);
}

/** Time, traffic and the seed. */
export function transport(root: HTMLElement, session: Session): View {
  const { player } = session;
  const [play, showPlay] = button('Pause', () => player.setPlaying(!player.isPlaying));
  const [step] = button('Step', () => {
    root.ariaBusy = 'true';
    void player.step();
  });
  const [restart] = button('Restart', () => session.restart());
  const labels = SPEEDS.map((speed): [number, string] => [speed, `${speed}×`]);
  const [speeds, showSpeed] = choices('Speed', labels, (speed) => session.setSpeed(speed));
  const time = html('span', { class: 'time', role: 'timer', 'aria-label': 'Simulated time' });
  const lag = html('span', { class: 'hint' });
  const rate = html('span', { class: 'rate' });

  const bounded = (type: string, [min, max]: readonly [number, number]) => html('input', { type, min, max });
  const [traffic, seed] = [bounded('range', RANGES.rps), bounded('number', RANGES.seed)];
  seed.required = true;
  traffic.addEventListener('input', () => session.setTraffic(traffic.valueAsNumber));
  seed.addEventListener('change', () => seed.reportValidity() && session.restart({ seed: seed.valueAsNumber }));

  function showSetup(): void {
    traffic.valueAsNumber = session.setup.rps;
    seed.valueAsNumber = session.setup.seed;
    setText(rate, `${session.setup.rps}/s`);
    showSpeed(session.setup.speed);
  }
  session.addEventListener('change', showSetup);
  showSetup();

  play.className = 'main';
  root.append(
    html('div', { class: 'group' }, play, step, restart, time),
    speeds,
    lag,
    html('div', { class: 'group dials' }, html('label', {}, 'Traffic', traffic, rate), html('label', {}, 'Seed', seed)),
  );
  return ({ clock }) => {
    showPlay(player.isPlaying ? 'Pause' : 'Play');
    root.ariaBusy = String(player.isStepping);
    const lags = player.isPlaying && player.speed > 1 && player.reached < 0.7;
    setText(lag, lags ? `reaching ${Math.round(player.speed * player.reached)}×` : '');
    setText(time, clockTime(clock.now()));
  };
}
