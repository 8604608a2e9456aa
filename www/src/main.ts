import { Session } from './session.ts';
import { type Setup, setupFor } from './setup/setup.ts';
import { queryOf, setupOf } from './setup/url.ts';
import { cards } from './view/cards.ts';
import { charts } from './view/charts.ts';
import { chat } from './view/chat.ts';
import { storyPicker, transport } from './view/controls.ts';
import { byId } from './view/dom.ts';
import { editor } from './view/editor.ts';
import { Flow } from './view/flow.ts';
import { narration } from './view/narration.ts';
import { requests } from './view/requests.ts';
import { scoreboard } from './view/scoreboard.ts';
import { timeline } from './view/timeline.ts';

/** Only the dots need every frame. */
const VIEW_GAP_MS = 80;
/** Browsers refuse to rewrite the address as often as a slider moves. */
const ADDRESS_GAP_MS = 300;

const notice = byId('notice');

function setupFromAddress(): Setup {
  try {
    return setupOf(location.search);
  } catch (error) {
    notice.textContent = `This link is damaged, so the first story is playing instead: ${(error as Error).message}.`;
    notice.hidden = false;
    return setupFor();
  }
}

const session = new Session(setupFromAddress());
const { player } = session;
const flow = new Flow(byId('flow'));
const views = [
  storyPicker(byId('stories'), session),
  transport(byId('transport'), session),
  narration(byId('narration'), player),
  cards(byId('cards'), session),
  timeline(byId('timeline')),
  scoreboard(byId('scoreboard')),
  charts(byId('charts')),
  requests(byId('requests')),
];
editor(byId('editor'), session);
chat(byId('chat'));

let addressTimer: number | undefined;
session.addEventListener('change', () => {
  notice.hidden = true;
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, '', queryOf(session.setup)), ADDRESS_GAP_MS);
});
session.addEventListener('restart', () => flow.follow(player.simulation));
flow.follow(player.simulation);

let shownAt = -Infinity;
requestAnimationFrame(function frame(now) {
  requestAnimationFrame(frame);
  flow.draw(player.simulation, now, player.speed);
  if (now - shownAt >= VIEW_GAP_MS) {
    shownAt = now;
    for (const view of views) view(player.simulation);
  }
  void player.frame(now);
});
