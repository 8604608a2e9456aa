// What every entry point exports. They differ only in how they come by the wasm.

export type { Reply } from './classify.ts';
export type { Clock } from './clock.ts';
export { PolicyError, ProviderError } from './errors.ts';
export type { PolicyFetch } from './fetch/index.ts';
export { reportOf } from './fetch/report.ts';
export type {
  Alert,
  AttemptReport,
  BreakerState,
  Capability,
  Cause,
  Class,
  Format,
  Outcome,
  Reason,
  Report,
  ScopeLimits,
  Verdict,
} from './generated/types.ts';
export type { Attempt, Functions } from './host/functions.ts';
export type { OnceResult } from './once.ts';
export type { Options, PolicyEvent, PolicyOptions, Target } from './options/types.ts';
export type { Policy } from './policy.ts';
export type { Result } from './run.ts';
export type { Figures, Stats } from './stats.ts';
export { memoryStore } from './store/memory.ts';
export type { Store, StoreEntry } from './store/store.ts';
export type { StreamEvent, Streamed } from './stream.ts';
