import type { Clock } from '../clock.ts';
import type { Send } from '../core/actions.ts';
import type { Destination } from '../options/targets.ts';

/** How long a connection may take to close after its last event. Closing it sooner would cost the next call a handshake. */
const LINGER_MS = 250;

export const ignore = (): void => {};

/** A body or an SDK's stream. */
export interface Source {
  read(): Promise<{ done?: boolean; value?: unknown }>;
  cancel(): unknown;
}

/** The host's side of one upstream call. */
export class Attempt {
  readonly number: number;
  readonly target: number;
  readonly destination: Destination;
  readonly controller: AbortController;
  /** What has come and is not passed on yet. */
  held: unknown[] = [];
  /** What the caller's function returned, or the upstream Response. */
  value: unknown;
  /** What it threw, if it did. */
  thrown: { error: unknown } | undefined;
  response: Response | undefined;
  /** Set until the source has ended. */
  source: Source | undefined;
  reading = false;
  /** Its source was read to the end. */
  drained = false;
  /** Made once, since a stream has many chunks. */
  onRead: ((result: Awaited<ReturnType<Source['read']>>) => void) | undefined;
  onError: ((error: unknown) => void) | undefined;
  /** The core takes no more news of it. */
  over = false;

  constructor(
    { attempt, target }: Pick<Send, 'attempt' | 'target'>,
    destination: Destination,
    controller = new AbortController(),
  ) {
    this.controller = controller;
    this.number = attempt;
    this.target = target;
    this.destination = destination;
  }

  abort(reason?: unknown): void {
    this.over = true;
    // The source is cancelled too, since the caller's function may not have passed the signal on.
    if (this.source) discard(this.source);
    this.source = undefined;
    // Aborting would also spoil a reply that was read to its end, and may be handed to the caller.
    if (!this.drained) this.controller.abort(reason);
  }

  /** Lets the connection of a finished answer close by itself, if it does so at once. */
  linger(clock: Clock): void {
    this.over = true;
    if (!this.source) return;
    if (this.reading) return this.abort();
    const timer = clock.setTimeout(() => this.abort(), LINGER_MS);
    const finish = ({ done }: { done?: boolean }): void => {
      clock.clearTimeout(timer);
      if (!done) this.abort();
    };
    this.source.read().then(finish, () => finish({ done: true }));
  }
}

export function discard(source: Pick<Source, 'cancel'>): void {
  new Promise((resolve) => resolve(source.cancel())).catch(ignore);
}
