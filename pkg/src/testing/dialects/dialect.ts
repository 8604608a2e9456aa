import type { Generation } from '../answer.ts';
import type { RefusalKind } from '../fault.ts';
import type { FakeRequest } from '../request.ts';

/** One event of a stream. Its kind says what it costs in time and where a stream may break. */
export interface Frame {
  /** `'last_fragment'` completes a tool call's arguments, and `'end'` is any event that says the answer is over. */
  kind: 'framing' | 'word' | 'fragment' | 'last_fragment' | 'end';
  text: string;
}

/** How one provider words things. */
export interface Dialect {
  streamType: string;
  ping: string;
  whole(generation: Generation, request: FakeRequest): object;
  stream(generation: Generation, request: FakeRequest): Iterable<Frame>;
  error(kind: RefusalKind, retryAfterMs?: number): { status: number; body: object };
  errorEvent(kind: RefusalKind): string;
}

export const EVENT_STREAM = 'text/event-stream; charset=utf-8';

export function dataEvent(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

export function namedEvent(type: string, data: object = {}): string {
  return `event: ${type}\n${dataEvent({ type, ...data })}`;
}

/** The event that opens a call names the tool, which is output, so it travels with the first fragment. */
export function* fragmentFrames(
  opening: string,
  fragments: string[],
  write: (part: string) => string,
): Iterable<Frame> {
  for (const [index, fragment] of fragments.entries()) {
    const kind = index === fragments.length - 1 ? 'last_fragment' : 'fragment';
    yield { kind, text: (index === 0 ? opening : '') + write(fragment) };
  }
}
