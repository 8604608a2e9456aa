// A scenario's requests and providers. All luck depends only on the seed, so every contender meets the same.
import { hash } from 'node:crypto';
import { fakeProvider, routeFakes } from 'llm-breakwater/testing';

const TOKENS = [120, 0.5, 600];
const PRIMARY = { firstTokenMs: [600, 0.4], tokenMs: 15 };
const OTHER = { firstTokenMs: [750, 0.4], tokenMs: 18 };
const REFUSAL_MS = 100;

/** A number between 0 and 1 that depends on its arguments alone. */
export const luck = (...keys) => (hash('md5', keys.join(), 'buffer').readUInt32BE() + 0.5) / 2 ** 32;

function draw([median, sigma, max = Infinity], ...keys) {
  const normal = Math.sqrt(-2 * Math.log(luck(...keys, 0))) * Math.cos(2 * Math.PI * luck(...keys, 1));
  return Math.min(max, Math.ceil(median * Math.exp(sigma * normal)));
}

export function planRequests({ traffic, streamShare = 0.5, instances = 1 }, seed) {
  const requests = [];
  for (const { from = 0, to, perSecond, tokens = TOKENS } of traffic) {
    for (let at = from, id = requests.length; ; id++) {
      at -= Math.log(luck(seed, id, from, perSecond)) / perSecond;
      if (at >= to) break;
      requests.push({
        prompt: `Question ${id}`,
        atMs: Math.round(at * 1000),
        stream: luck(seed, id, 'stream') < streamShare,
        instance: Math.floor(luck(seed, id, 'instance') * instances),
        tokens: draw(tokens, seed, id, 'tokens'),
      });
    }
  }
  return requests;
}

export function createProviders({ providers }, requests, seed) {
  const began = Date.now();
  const fakes = Object.entries(providers).map(([name, given], place) => {
    const { faults = [], firstTokenMs, ...settings } = { ...(place === 0 ? PRIMARY : OTHER), ...given };
    const idOf = ({ text }) => /Question (\d+)/.exec(text)[1];
    const tries = requests.map(() => 0);
    const fault = (request) => {
      const [id, now] = [idOf(request), (request.at - began) / 1000];
      tries[id]++;
      const found = faults.find(
        ({ from = 0, to = Infinity, every = Infinity, for: length = every, share = 1 }, index) => {
          return (
            now >= from && now < to && (now - from) % every < length && luck(seed, name, id, tries[id], index) < share
          );
        },
      )?.fault;
      return typeof found === 'number' ? { type: 'status', status: found, delayMs: REFUSAL_MS } : found;
    };
    return fakeProvider({
      ...settings,
      name,
      fault,
      keepRequests: 0,
      tokensPerChunk: 24,
      answerTokens: (request) => requests[idOf(request)].tokens,
      firstTokenMs: (request) => draw(firstTokenMs, seed, name, idOf(request), tries[idOf(request)], 'first'),
    });
  });
  const targets = fakes.map(({ name, baseURL }) => ({ name, baseURL, apiKey: `${name}-key`, model: `${name}-model` }));
  return { fakes, targets, fetch: routeFakes(...fakes) };
}
