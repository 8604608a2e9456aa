import type { Class, Counted, Figures as CountedFigures, Health } from './generated/types.ts';

export type Figures = Omit<CountedFigures, 'errorRateByClass'> & { errorRateByClass: Partial<Record<Class, number>> };

export interface Stats {
  targets: Record<string, Health & Figures>;
  workflows: Record<string, Figures>;
  /** Calls that are in flight or waiting. */
  liveCalls: number;
}

function keyed(figures: CountedFigures): Figures {
  return { ...figures, errorRateByClass: Object.fromEntries(figures.errorRateByClass) };
}

export function toStats({ targets, workflows, liveCalls }: Counted): Stats {
  return {
    targets: Object.fromEntries(targets.map(([name, health, figures]) => [name, { ...health, ...keyed(figures) }])),
    workflows: Object.fromEntries(workflows.map(([name, figures]) => [name, keyed(figures)])),
    liveCalls,
  };
}
