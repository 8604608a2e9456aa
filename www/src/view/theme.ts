// Canvases cannot use CSS variables, so they get the stylesheet's colours from here.

const NAMES = ['panel', 'well', 'line', 'wire', 'ink', 'muted', 'closed', 'open', 'half_open'] as const;
const SERIES = ['primary', 'backup', 'template', 'error', 'baseline'] as const;
export type Colour = (typeof NAMES | typeof SERIES)[number];

export const FONT = getComputedStyle(document.body).fontFamily;
export const reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');
export const colours = {} as Record<Colour, string>;

function readColours(): void {
  const style = getComputedStyle(document.body);
  for (const name of [...NAMES, ...SERIES]) colours[name] = style.getPropertyValue(`--${name}`);
}

readColours();
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', readColours);
