import { drain, policyOver, QUESTION, record, requestFor, URL_OF_CHAT } from '../canned.js';
import { measure } from '../cost/measure.js';
import { printTable } from '../figures.js';

const PARAGRAPH = 'The supplier’s liability is limited to the "fees paid" under this agreement.\n'.repeat(13);

async function added(reply, request) {
  const upstream = async () => reply.respond();
  const through = (fetch) => async () => drain((await fetch(URL_OF_CHAT, request)).body);
  const { bare, breakwater } = await measure({
    bare: through(upstream),
    breakwater: through(policyOver(upstream).fetch),
  });
  return breakwater - bare;
}

export async function sizes() {
  const [answer, rows] = [await record(120, false), []];
  for (const count of [10, 100, 1000, 10_000]) {
    const request = requestFor(Array(count).fill({ role: 'user', content: PARAGRAPH }), false);
    const [micros, kB] = [await added(answer, request), request.body.length / 1000];
    rows.push([`a request of ${Math.round(kB)} kB`, micros, `${(micros / kB).toPrecision(2)} a kB`]);
  }
  for (const count of [100, 1000, 10_000, 100_000]) {
    const micros = await added(await record(count, true), requestFor(QUESTION, true));
    rows.push([`a stream of ${count} chunks`, micros, `${(micros / count).toPrecision(2)} a chunk`]);
  }
  printTable('Microseconds that fetch adds, by size', ['', 'in all', 'each'], rows);
}
