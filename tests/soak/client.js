import { request } from 'node:http';
import { FORMATS } from '../host/support/requests.js';
import { wordsOf } from './providers.js';

/** Far past the gateway's deadline. They are counted one by one, so that a machine's sleep is not taken for a hang. */
const HUNG_SECONDS = 60;

/** What client number `index` asks for, and when it leaves. One pair in ten shares a key, and so a request. */
export function planOf(index, origin, random) {
  const pair = index >> 1;
  const key = pair % 10 === 0 ? `key-${pair}` : undefined;
  const seed = key ? pair * 2 : index;
  const kind = key ? pair / 10 : index;
  const [route, stream] = [['fetch', false], ['fetch', true], ['run'], ['stream']][kind % 4];
  const format = FORMATS[Math.floor(kind / 4) % FORMATS.length];
  const leaves = random() < 0.1 && (random() < 0.5 ? 'at the first bytes' : 1 + random() * 30);
  return { ask: { route, stream, format, seed, key, origin, heedsSignal: random() < 0.5 }, leaves };
}

/** What is on show at the end. The Responses API repeats its whole answer in its last events. */
function shownWords({ route, stream, format }, body) {
  const lines = body.slice(body.lastIndexOf('{"type":"reset"}') + 1).split('\n');
  const marker = route === 'stream' ? '{"type":"text"' : stream && format === 'openai-responses' ? '.delta"' : '';
  return lines.filter((line) => line.includes(marker)).flatMap((line) => line.match(/\bw\d+[a-f]\b/g) ?? []);
}

function judge(ask, status, body) {
  const saysError = ask.route === 'stream' && !body.includes('{"type":"end"');
  if (status !== 200 || saysError) return 'failed';
  return shownWords(ask, body).join() === wordsOf(ask.seed).join() ? 'whole' : 'wrong';
}

/** Resolves to how the request ended: `whole`, `failed` in plain sight, `left`, or else `wrong` or `hung`. */
export function send(gateway, agent, { ask, leaves }) {
  const timers = [];
  return new Promise((resolve) => {
    const outgoing = request(gateway, { method: 'POST', agent });
    const quit = (ending) => {
      resolve(ending);
      // A plain close does not cancel a Worker's request.
      if (outgoing.socket) outgoing.socket.resetAndDestroy();
      else outgoing.destroy();
    };
    let seconds = 0;
    timers.push(setInterval(() => ++seconds === HUNG_SECONDS && quit('hung'), 1000));
    if (typeof leaves === 'number') timers.push(setTimeout(quit, leaves, 'left'));
    outgoing.on('error', () => resolve('failed')).end(JSON.stringify(ask));
    outgoing.on('response', (response) => {
      let body = '';
      response.setEncoding('utf8').on('error', () => resolve('failed'));
      response.on('data', (text) => {
        body += text;
        if (leaves === 'at the first bytes' && !response.complete) quit('left');
      });
      response.on('end', () => {
        const ending = judge(ask, response.statusCode, body);
        if (ending === 'wrong') console.error('A wrong answer:', ask, body);
        resolve(ending);
      });
    });
  }).finally(() => timers.forEach(clearTimeout));
}
