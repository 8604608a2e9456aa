import type { Stats } from 'llm-breakwater';
import type { Session } from '../session.ts';
import { TEMPLATE } from '../setup/policy.ts';
import { type Condition, NAMES, type Name } from '../sim/providers.ts';
import type { BreakerChange, Simulation } from '../sim/simulation.ts';
import { breakerDiagram } from './breaker-diagram.ts';
import { choices, figures, html, setText, type View } from './dom.ts';
import { clockTime, count, percent, seconds } from './format.ts';
import { CAUSES, CONDITION_NAMES, RESULT_NAMES, STATE_NAMES } from './words.ts';

const SWITCHES: [Condition, string][] = [
  ['healthy', 'Healthy'],
  ['overloaded', '529'],
  ['rate_limited', '429'],
  ['hang', 'Hang'],
  ['slow', 'Slow'],
  ['cut', 'Cut'],
  ['quota', 'Quota'],
];

type Health = Stats['targets'][string];
type Card = [HTMLElement, (simulation: Simulation, stats: Stats) => void];

function meaningOf({ breaker, readyInMs }: Health): string {
  if (breaker === 'half_open') return 'One probe is testing it.';
  if (breaker === 'closed') return readyInMs > 0 ? `But it is benched for ${seconds(readyInMs)}.` : 'Calls flow.';
  return readyInMs > 0 ? `Calls skip it. Probe in ${seconds(readyInMs)}.` : 'The next call to need it is the probe.';
}

function providerCard(name: Name, session: Session): Card {
  const [diagram, showDiagram] = breakerDiagram();
  const [switches, showSwitch] = choices(`Break the ${name}`, SWITCHES, (picked) => session.put(name, picked));
  const [list, showFigures] = figures('Answered', 'In flight', 'Failed', 'p95');
  const [condition, state, meaning] = [html('span', { class: 'tag' }), html('strong'), html('span')];
  const cause = html('p', { class: 'cause' });
  const card = html(
    'section',
    { class: 'card', 'data-stop': name, 'aria-label': RESULT_NAMES[name] },
    html('header', {}, html('h3', {}, `${RESULT_NAMES[name]}’s breaker`), condition),
    diagram,
    html('p', { class: 'status' }, state, ' ', meaning),
    cause,
    list,
    html('div', { class: 'breakit' }, html('span', { 'aria-hidden': 'true' }, 'Break it'), switches),
  );
  return [
    card,
    (simulation, stats) => {
      const health = stats.targets[name] as Health;
      const { at, reason } = simulation.breakers[name].at(-1) as BreakerChange;
      const isLeftOut = name === 'backup' && session.setup.policy.fallback === 'off';
      const now = simulation.conditionOf(name);
      Object.assign(card.dataset, { state: health.breaker, condition: now });
      card.classList.toggle('left-out', isLeftOut);
      showDiagram(simulation.breakers[name], simulation.clock.now());
      showSwitch(now);
      setText(condition, `Provider: ${CONDITION_NAMES[now]}`);
      setText(state, `${STATE_NAMES[health.breaker]}.`);
      setText(meaning, isLeftOut ? 'This policy does not use it.' : meaningOf(health));
      setText(cause, reason ? `Since ${clockTime(at)}, because ${CAUSES[reason]}.` : 'It has not tripped yet.');
      const answered = simulation.breakwater.results[name];
      const failed = health.attempts ? percent(health.errorRate, 1) : '–';
      showFigures(count(answered), count(health.inFlight), failed, seconds(health.p95Ms));
    },
  ];
}

function appCard(): Card {
  const [list, show] = figures('Calls', 'Waiting', 'Recovered', 'Errors');
  return [
    html('section', { class: 'card end', 'data-stop': 'app' }, html('h3', {}, 'Your users'), list),
    ({ breakwater }, { liveCalls, workflows }) => {
      const { recovered = 0, userVisibleFailures = 0 } = workflows.default ?? {};
      show(...[breakwater.calls, liveCalls, recovered, userVisibleFailures].map(count));
    },
  ];
}

function templateCard(session: Session): Card {
  const [list, show] = figures('Served');
  const quote = html('p', { class: 'quote' });
  const card = html(
    'section',
    { class: 'card end', 'data-stop': 'template' },
    html('h3', {}, 'Last resort'),
    list,
    quote,
  );
  return [
    card,
    ({ breakwater }) => {
      const isLeftOut = session.setup.policy.lastResort === 'off';
      card.classList.toggle('left-out', isLeftOut);
      setText(quote, isLeftOut ? 'This policy has none, so calls wait in line.' : `“${TEMPLATE}”`);
      show(count(breakwater.results.template));
    },
  ];
}

/** A card for each stop of the chain. */
export function cards(root: HTMLElement, session: Session): View {
  const all = [appCard(), ...NAMES.map((name) => providerCard(name, session)), templateCard(session)];
  root.append(...all.map(([card]) => card));
  return (simulation) => {
    const stats = simulation.policy.stats();
    for (const [, show] of all) show(simulation, stats);
  };
}
