import { fetchEvents, type RelayedEvent, type Report } from 'llm-breakwater/browser';
import type { Message } from './worker.ts';

const find = <Kind extends Element = HTMLElement>(selector: string, within: ParentNode = document): Kind =>
  within.querySelector(selector) as Kind;

const form = find<HTMLFormElement>('form');
const input = find<HTMLInputElement>('input');
const conversation: Message[] = [];
let stopping = new AbortController();

/** One question and its answer on the page. */
class Turn {
  readonly #answer: HTMLElement;
  readonly #status: HTMLElement;
  readonly #badge: HTMLElement;
  #countdown: number | undefined;

  constructor(question: string) {
    const turn = find('article', find<HTMLTemplateElement>('template').content).cloneNode(true) as HTMLElement;
    find('.question', turn).textContent = question;
    this.#answer = find('.answer', turn);
    this.#status = find('.status', turn);
    this.#badge = find('.badge', turn);
    find('#turns').append(turn);
    form.scrollIntoView();
  }

  get text(): string {
    return this.#answer.textContent ?? '';
  }

  show(event: RelayedEvent): void {
    if (event.type === 'text') {
      this.say('');
      this.#answer.append(event.text);
    } else if (event.type === 'reset') {
      this.#answer.replaceChildren();
      this.say('That answer broke off. Starting again…');
    } else if (event.type === 'wait') {
      this.#countDown(event.untilMs, event.reason === 'retry_after' ? 'The models are busy.' : 'No answer yet.');
    } else if (event.type === 'end') {
      this.say('');
      this.#badge.textContent = badgeFor(event.report);
    }
  }

  say(status: string): void {
    clearTimeout(this.#countdown);
    this.#status.textContent = status;
  }

  #countDown(untilMs: number, why: string): void {
    const left = untilMs - Date.now();
    if (left <= 0) return this.say('Trying again…');
    this.say(`${why} Trying again in ${Math.ceil(left / 1000)} s.`);
    this.#countdown = window.setTimeout(() => this.#countDown(untilMs, why), left % 1000 || 1000);
  }
}

function badgeFor({ outcome, servedBy, degraded }: Report): string {
  if (outcome === 'last_resort') return 'Automatic reply';
  return degraded ? `Answered by a fallback: ${servedBy}` : '';
}

async function ask(content: string): Promise<void> {
  const turn = new Turn(content);
  const question: Message = { role: 'user', content };
  stopping = new AbortController();
  const { signal } = stopping;
  const body = JSON.stringify([...conversation, question]);
  try {
    for await (const event of fetchEvents('/chat', { method: 'POST', body, signal, deadlineMs: 60_000 })) {
      turn.show(event);
      // A template or half an answer is no part of what the model has said.
      if (event.type === 'end' && event.report.outcome !== 'last_resort')
        conversation.push(question, { role: 'assistant', content: turn.text });
    }
  } catch (error) {
    turn.say(signal.aborted ? 'Stopped.' : `This answer is not complete (${(error as Error).message}).`);
  }
}

function setBusy(busy: boolean): void {
  for (const button of document.querySelectorAll('button')) button.disabled = busy !== (button.id === 'stop');
}

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const suggestion = (event.submitter as HTMLButtonElement | null)?.value;
  const content = suggestion || input.value.trim();
  if (!content) return;
  if (!suggestion) input.value = '';
  setBusy(true);
  await ask(content);
  setBusy(false);
});
find('#stop').addEventListener('click', () => stopping.abort());
