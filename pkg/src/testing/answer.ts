/** A tool call that the fake's model makes. */
export interface FakeToolCall {
  name: string;
  arguments?: unknown;
}

/** What the fake's model says. A string is short for `{ text }`. */
export type FakeAnswer = string | { text?: string; toolCalls?: FakeToolCall[]; finish?: Finish };

export type Finish = 'stop' | 'length' | 'content_filter';

/** An answer cut into tokens, ready for any dialect to write. */
export interface Generation {
  id: string;
  model: string;
  /** Seconds since the Unix epoch. */
  created: number;
  text: string;
  /** The text as it is streamed, `wordsEach` words at a time. */
  words: string[];
  wordsEach: number;
  toolCalls: { id: string; name: string; json: string; fragments: string[] }[];
  finish: Finish;
  inputTokens: number;
  outputTokens: number;
}

type Envelope = Pick<Generation, 'id' | 'model' | 'created' | 'inputTokens'>;

/** One token is one word of text, or one fragment of a tool call's arguments. */
export function generate(answer: FakeAnswer, { id, model, created, inputTokens }: Envelope, wordsEach = 1): Generation {
  const { text = '', toolCalls: calls = [], finish = 'stop' } = typeof answer === 'string' ? { text: answer } : answer;
  const tokens = text.match(/\s*\S+|\s+/g) ?? [];
  const length = Math.ceil(tokens.length / wordsEach);
  const words = Array.from({ length }, (_, index) => tokens.slice(index * wordsEach, (index + 1) * wordsEach).join(''));
  const toolCalls = calls.map(({ name, arguments: input = {} }, index) => {
    const json = JSON.stringify(input);
    return { id: `${id}_${index}`, name, json, fragments: fragmentsOf(json) };
  });
  const outputTokens = toolCalls.reduce((sum, call) => sum + call.fragments.length, tokens.length);
  return { id, model, created, text, words, wordsEach, toolCalls, finish, inputTokens, outputTokens };
}

/** Always two or more, so that a stream can break inside any call. */
function fragmentsOf(json: string): string[] {
  return json.match(json.length > 16 ? /.{1,8}/gsu : /^.|.+/gsu) ?? [];
}

/** Every word names its source and its place, so that a splice, a gap or a repeat shows. */
export function numberedWords(name: string, count: number): string {
  return Array.from({ length: Math.max(1, Math.round(count)) }, (_, index) => `${name}-${index + 1}`).join(' ');
}

/** The same answer, with a tool call added if it has none. */
export function withToolCall(answer: FakeAnswer): FakeAnswer {
  const parts = typeof answer === 'string' ? { text: answer } : answer;
  if (parts.toolCalls?.length) return parts;
  return { ...parts, toolCalls: [{ name: 'lookup', arguments: { query: 'the weather in Lisbon' } }] };
}
