// Runs in a page and as a Worker.
import { fakeProvider, virtualClock } from 'llm-breakwater/testing';

/** Makes calls one after another, and gives the virtual time at which each answer had been read. */
async function timeCalls() {
  const clock = virtualClock(0);
  const fake = fakeProvider({ clock, firstTokenMs: 100, tokenMs: 10, answerTokens: 11 });
  const times = [];
  const calls = (async () => {
    for (let call = 0; call < 40; call++) {
      const body = JSON.stringify({ stream: call % 2 === 0 });
      const response = await fake.fetch(new Request(`${fake.baseURL}/messages`, { method: 'POST', body }));
      if ((await response.text()).includes('fake-11')) times.push(clock.now());
    }
  })();
  await clock.advance(60_000);
  await clock.run(calls);
  return times;
}

globalThis.timeCalls = timeCalls;
export default { fetch: async () => Response.json(await timeCalls()) };
