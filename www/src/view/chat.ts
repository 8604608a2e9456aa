import type { Report, StreamEvent } from 'llm-breakwater';
import { converse, type Mishap } from '../sim/conversation.ts';
import { choices, html, setText } from './dom.ts';
import { seconds } from './format.ts';
import { reasonName } from './words.ts';

const MISHAPS: [Mishap, string][] = [
  ['cut', 'Cut the stream'],
  ['down', 'Break everything'],
  ['none', 'No fault'],
];
const KEPT_MESSAGES = 12;

function badge({ outcome, servedBy, degraded }: Report): HTMLElement {
  const [key, text] =
    outcome === 'last_resort'
      ? ['template', 'Template: no model could answer']
      : [String(servedBy), `${degraded ? 'Fallback: answered' : 'Answered'} by the ${servedBy}`];
  return html('p', { class: 'tag' }, html('i', { 'data-key': key }), text);
}

/** Fills one bubble from a stream. */
async function reply(bubble: HTMLElement, events: AsyncIterable<StreamEvent>, signal: AbortSignal): Promise<void> {
  const countdown = html('p', { class: 'countdown', role: 'timer' });
  let text = bubble.appendChild(html('p', { class: 'answer' }));
  let ticker: number | undefined;
  const stopCountdown = (): void => {
    clearInterval(ticker);
    countdown.remove();
  };
  bubble.ariaBusy = 'true';
  try {
    for await (const event of events) {
      if (event.type !== 'data') stopCountdown();
      if (event.type === 'text') text.append(event.text);
      if (event.type === 'end') bubble.append(badge(event.report));
      if (event.type === 'reset') {
        text.replaceWith(
          html(
            'p',
            { class: 'retracted' },
            html('b', {}, 'Cut off, and taken back'),
            html('del', {}, text.textContent),
          ),
        );
        text = bubble.appendChild(html('p', { class: 'answer' }));
      }
      if (event.type === 'wait') {
        const tick = (): void => {
          const leftMs = Math.max(0, event.untilMs - Date.now());
          setText(
            countdown,
            leftMs ? `Trying again in ${seconds(leftMs)} (${reasonName(event.reason)})` : 'Trying again…',
          );
        };
        ticker = setInterval(tick, 100);
        tick();
        text.before(countdown);
      }
    }
  } catch (error) {
    bubble.append(html('p', { class: 'tag' }, signal.aborted ? 'Stopped' : `Failed: ${(error as Error).message}`));
  }
  stopCountdown();
  bubble.ariaBusy = 'false';
}

export function chat(root: HTMLElement): void {
  let mishap: Mishap = 'cut';
  let latest = new AbortController();
  const [mishaps, showMishap] = choices('What goes wrong', MISHAPS, (picked) => {
    mishap = picked;
  });
  const log = html('div', { class: 'log', role: 'log', tabindex: 0, 'aria-label': 'Conversation' });
  const prompt = html('input', {
    'aria-label': 'Message',
    value: 'What is a breakwater?',
    required: true,
    maxlength: 140,
  });

  function onsubmit(event: Event): void {
    event.preventDefault();
    latest.abort();
    latest = new AbortController();
    const bubble = html('div', { class: 'bubble model' });
    log.append(html('div', { class: 'bubble user' }, prompt.value), bubble);
    while (log.children.length > KEPT_MESSAGES) log.firstChild?.remove();
    void reply(bubble, converse(prompt.value, mishap, latest.signal), latest.signal);
  }

  new MutationObserver(() => log.scrollTo(0, log.scrollHeight)).observe(log, { childList: true, subtree: true });
  showMishap(mishap);
  root.append(
    mishaps,
    log,
    html('form', { class: 'group', onsubmit }, prompt, html('button', { class: 'main' }, 'Send')),
  );
}
