import type { Session } from '../session.ts';
import { codeOf } from '../setup/code.ts';
import { complaintAbout, NUMBERS, type PolicyPath, type PolicyText, TOGGLES } from '../setup/policy.ts';
import { html, setText } from './dom.ts';

/** A form for the policy. It checks nothing itself: each complaint is the library's. */
export function editor(root: HTMLElement, session: Session): void {
  const inputs = new Map<PolicyPath, HTMLInputElement>();
  function input(path: string, attributes: Parameters<typeof html>[1]): HTMLInputElement {
    const made = html('input', { name: path, 'aria-describedby': 'complaint', ...attributes });
    inputs.set(path as PolicyPath, made);
    return made;
  }
  const numbers = Object.entries(NUMBERS).map(([path, [label, placeholder]]) => {
    const field = input(path, { placeholder, inputmode: 'numeric', autocomplete: 'off', maxlength: 20 });
    return html('label', {}, html('span', {}, label), field, html('code', {}, path));
  });
  const toggles = Object.entries(TOGGLES).map(([path, label]) =>
    html('label', {}, input(path, { type: 'checkbox' }), label),
  );

  const complaint = html('p', { id: 'complaint', class: 'complaint', role: 'status' });
  const code = html('code');
  const copied = html('span', { class: 'hint', role: 'status' });
  const apply = html('button', { class: 'main' }, 'Apply and replay');
  const copy = html('button', { type: 'button', onclick: copyCode }, 'Copy as code');

  function read(): PolicyText {
    const textOf = ({ type, checked, value }: HTMLInputElement) => (type !== 'checkbox' ? value : checked ? '' : 'off');
    return Object.fromEntries([...inputs].map(([path, each]) => [path, textOf(each)]));
  }

  function review(): void {
    const problem = complaintAbout(read());
    setText(complaint, problem ?? '');
    setText(copied, '');
    for (const [path, each] of inputs) each.ariaInvalid = String(problem?.includes(path) ?? false);
    apply.disabled = copy.disabled = problem !== undefined;
    if (!problem) setText(code, codeOf(read()));
  }

  function load(): void {
    for (const [path, each] of inputs) {
      const text = session.setup.policy[path] ?? '';
      if (each.type === 'checkbox') each.checked = text !== 'off';
      else each.value = text;
    }
    review();
  }

  async function copyCode(): Promise<void> {
    try {
      await navigator.clipboard.writeText(code.textContent);
      setText(copied, 'Copied.');
    } catch {
      getSelection()?.selectAllChildren(code);
      setText(copied, 'The browser refused the clipboard. The code is selected for you to copy.');
    }
  }

  function onsubmit(event: Event): void {
    event.preventDefault();
    session.setPolicy(read());
    document.getElementById('stories')?.scrollIntoView();
  }

  root.append(
    html(
      'form',
      { oninput: review, onsubmit },
      html('div', { class: 'fields' }, ...numbers),
      html('div', { class: 'toggles' }, ...toggles),
      complaint,
      html('div', { class: 'group' }, apply, copy, copied),
    ),
    html('pre', { tabindex: 0, role: 'region', 'aria-label': 'The policy as code' }, code),
  );
  session.addEventListener('restart', load);
  load();
}
