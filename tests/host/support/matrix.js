// One broken stream, read through each interface. It loads in Node, workerd and browsers.
import { clients } from './clients.js';
import { FORMATS, post, rawRequest, readChat } from './requests.js';

export const BREAKS = ['error_event', 'stall', 'cut', 'quiet_end'];
export const WAYS = ['fetch', 'stream of a Response', 'stream of an iterable'];

/** Every fault, format and interface, for a stream that breaks at one of `places`. */
export const cases = (...places) =>
  places.flatMap((at) =>
    BREAKS.flatMap((type) => FORMATS.flatMap((format) => WAYS.map((way) => ({ type, at, format, way })))),
  );

export const titleOf = ({ type, at, format, way }) => `${format}, ${way}: ${type} ${at}`;

/** What the user is left with: `{ text, error }`, and for `stream` all that `readChat` gives. */
export async function converse(policy, { format, way }, { baseURL, model }, upstream = globalThis.fetch) {
  const { ask, text } = clients[format];
  if (way === 'fetch') {
    const seen = { text: '' };
    try {
      const events = await ask({ origin: baseURL, model, fetch: policy.fetch, stream: true });
      for await (const event of events) seen.text += text(event) ?? '';
    } catch (error) {
      seen.error = error;
    }
    return seen;
  }
  const open = ({ target, signal, options }) => {
    const request = { model: target.model, stream: true };
    if (way === 'stream of an iterable') return ask({ ...request, origin: target.baseURL, fetch: upstream, options });
    const [url, body] = rawRequest(format, target.baseURL, request);
    return upstream(url, post(body, { signal }));
  };
  return readChat(policy.stream(open));
}

/** Over sockets the cases run side by side, so the model's name tells the fake how to break. */
export function faultOf({ model }) {
  const [type, at] = model.split('-');
  return { type, at };
}

/** Runs a case against fakes on sockets, and gives plain data. */
export async function overSockets(createPolicy, origins, { afterOutput, ...subject }) {
  const targets = [
    { name: 'primary', baseURL: origins.primary, model: `${subject.type}-${subject.at}` },
    { name: 'backup', baseURL: origins.backup, model: 'small' },
  ];
  const idleMs = subject.type === 'stall' ? 1000 : 60_000;
  const policy = createPolicy({ targets, afterOutput, idleMs, deadlineMs: 60_000, retry: { baseMs: 1 } });
  const { text, error } = await converse(policy, subject, targets[0], (url, init) => fetch(url, init));
  return { text, error: error && String(error), liveCalls: policy.stats().liveCalls };
}
