import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import type { Sample } from '../sim/tally.ts';
import { html, type View } from './dom.ts';
import { clockTime, count, dollars, seconds, TICKS_MS } from './format.ts';
import { colours, FONT } from './theme.ts';
import { CLIENTS } from './words.ts';

interface Chart {
  title: string;
  read(sample: Sample): number | undefined;
  format(value: number): string;
  /** The axis goes at least this high, so that a quiet run does not look dramatic. */
  least: number;
}

const CHARTS: Chart[] = [
  { title: 'Time to reply, p95', read: (sample) => sample.p95Ms, format: seconds, least: 2000 },
  { title: 'Errors so far', read: (sample) => sample.errors, format: count, least: 10 },
  { title: 'Spend so far', read: (sample) => sample.spentUsd, format: dollars, least: 0.1 },
  {
    title: 'Load on the primary, calls a second',
    read: (sample) => sample.primaryCallsPerSecond,
    format: count,
    least: 10,
  },
];
const HEIGHT = 150;

function optionsFor({ format, least }: Chart): uPlot.Options {
  const axis = { stroke: () => colours.muted, font: `11px ${FONT}`, ticks: { show: false } };
  const line = (label: string): uPlot.Series => ({
    label,
    spanGaps: true,
    points: { show: false },
    value: (plot, value, series) => {
      // Without a cursor the legend shows the latest value.
      const shown = value ?? Array.from(plot.data[series] ?? []).findLast((each) => each !== null);
      return shown == null ? '–' : format(shown);
    },
  });
  return {
    width: 200,
    height: HEIGHT,
    padding: [8, 14, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: 'time' } },
    legend: { markers: { show: false } },
    scales: { x: { time: false, auto: false }, y: { range: (_plot, _min, max) => [0, Math.max(least, max * 1.05)] } },
    axes: [
      {
        ...axis,
        size: 24,
        space: 50,
        incrs: TICKS_MS,
        grid: { show: false },
        values: (_plot, at) => at.map(clockTime),
      },
      { ...axis, size: 46, grid: { stroke: () => colours.line, width: 1 }, values: (_plot, at) => at.map(format) },
    ],
    series: [
      { class: 'moment' },
      { ...line(CLIENTS.baseline), class: 'baseline', stroke: () => colours.baseline, width: 1.5, dash: [5, 4] },
      { ...line(CLIENTS.breakwater), class: 'breakwater', stroke: () => colours.primary, width: 2.25 },
    ],
  };
}

export function charts(root: HTMLElement): View {
  const grid = root.appendChild(html('div', { class: 'charts' }));
  const plots = CHARTS.map((chart) => {
    const figure = grid.appendChild(html('figure', {}, html('figcaption', {}, chart.title)));
    const plot = new uPlot(optionsFor(chart), [[], [], []], figure);
    new ResizeObserver(() => plot.setSize({ width: figure.clientWidth, height: HEIGHT })).observe(figure);
    return { plot, read: chart.read };
  });

  let drawn: unknown[] = [];
  return (simulation) => {
    const { breakwater, baseline, window } = simulation;
    const showing = [simulation, breakwater.samples.at(-1), colours.ink];
    if (showing.every((each, index) => each === drawn[index])) return;
    drawn = showing;
    const times = breakwater.samples.map(({ endMs }) => endMs);
    for (const { plot, read } of plots) {
      const lines = [baseline, breakwater].map(({ samples }) => samples.map((sample) => read(sample) ?? null));
      plot.setData([times, ...lines], false);
      plot.setScale('x', { min: window[0], max: window[1] });
      plot.setLegend({ idx: plot.legend.idx ?? undefined });
    }
  };
}
