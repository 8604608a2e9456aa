import type { Simulation } from '../sim/simulation.ts';

/** A part of the page that shows the run. */
export type View = (simulation: Simulation) => void;

type Attributes = Record<string, string | number | boolean | ((event: Event) => void)>;
type Child = Node | string;

/** Strings become text nodes and are never parsed, so nothing from a URL or a model can become markup. */
function fill<Made extends Element>(element: Made, attributes: Attributes, children: Child[]): Made {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.replace(/^on/, ''), value);
    else if (value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...children);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** Leaves text that is the same alone, which spares the layout, a selection and a screen reader. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** A description list, and a way to fill in its values. */
export function figures(...labels: string[]): [HTMLElement, (...values: string[]) => void] {
  const cells = labels.map(() => html('dd'));
  const pairs = cells.map((cell, index) => html('div', {}, html('dt', {}, labels[index] ?? ''), cell));
  const show = (...values: string[]): void => {
    for (const [index, cell] of cells.entries()) setText(cell, values[index] ?? '');
  };
  return [html('dl', { class: 'figures' }, ...pairs), show];
}

let groups = 0;

/** Radio buttons that look like a row of switches, and a way to show which one is on. */
export function choices<Value extends string | number>(
  legend: string,
  labels: [Value, string][],
  onPick: (value: Value) => void,
): [HTMLElement, (value: Value) => void] {
  const name = `choices-${++groups}`;
  const inputs = labels.map(([value]) => html('input', { type: 'radio', name, value, onchange: () => onPick(value) }));
  const items = inputs.map((input, index) => html('label', {}, input, html('span', {}, labels[index]?.[1] ?? '')));
  const show = (value: Value): void => {
    for (const input of inputs) input.checked = input.value === String(value);
  };
  return [html('div', { class: 'choices', role: 'radiogroup', 'aria-label': legend }, ...items), show];
}
