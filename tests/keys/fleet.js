import { createPolicy, memoryStore, reportOf } from 'llm-breakwater';
import { fakeProvider, routeFakes, virtualClock } from 'llm-breakwater/testing';

export const NEVER = new Promise(() => {});
export const isHealth = (key) => key.startsWith('health:');

/** Two providers and one store on virtual time, and any number of instances that use them. */
export function fleet({ target, ...shared } = {}) {
  const clock = virtualClock(1_800_000_000_000);
  const [primary, backup] = ['primary', 'backup'].map((name) => fakeProvider({ name, clock, firstTokenMs: 100 }));
  const fetch = routeFakes(primary, backup);
  const targets = [primary, backup].map(({ name, baseURL }) => ({
    name,
    baseURL,
    apiKey: `secret-${name}`,
    model: `${name}-model`,
    ...target,
  }));
  const store = memoryStore({ clock });
  const operations = [];
  const sleep = (ms) => new Promise((resolve) => clock.setTimeout(resolve, ms));
  let seed = 0;

  /** `through(perform, operation)` stands between the instance and the store. After `kill` its timers and store stop. */
  function instance({ skewMs = 0, through = (perform) => perform(), ...options } = {}) {
    let alive = true;
    const method =
      (op) =>
      async (key, ...rest) => {
        if (!alive) return NEVER;
        const operation = { op, key, entry: rest.at(-1) };
        operations.push(operation);
        const found = await through(() => store[op](key, ...rest), operation);
        return alive ? found : NEVER;
      };
    const policy = createPolicy({
      targets,
      fetch,
      seed: ++seed,
      store: { get: method('get'), set: method('set'), swap: method('swap') },
      clock: {
        now: () => clock.now() + skewMs,
        setTimeout: (wake, ms) => clock.setTimeout(() => alive && wake(), ms),
        clearTimeout: (timer) => clock.clearTimeout(timer),
      },
      ...shared,
      ...options,
    });
    const kill = () => {
      alive = false;
    };
    return Object.assign(policy, { kill });
  }

  const body = (prompt, more) => ({ model: 'primary-model', messages: [{ role: 'user', content: prompt }], ...more });
  const post = (send, { baseURL }, json, init) =>
    send(`${baseURL}/chat/completions`, { method: 'POST', body: JSON.stringify(json), ...init });

  /** The same question through each interface. Each gives `{ text, report }`, or throws an error with a `class`. */
  const ask = {
    async run(policy, { prompt = 'hello', ...options } = {}) {
      const call = async ({ target, signal }) => {
        const response = await post(fetch, target, body(prompt), { signal });
        return response.ok ? (await response.json()).choices[0].message.content : response;
      };
      const { value, report } = await policy.run(call, { request: body(prompt), ...options });
      return { text: value, report };
    },
    async stream(policy, { prompt = 'hello', ...options } = {}) {
      const open = ({ target, signal }) => post(fetch, target, body(prompt, { stream: true }), { signal });
      let text = '';
      for await (const event of policy.stream(open, { request: body(prompt), ...options })) {
        if (event.type === 'text') text += event.text;
        if (event.type === 'end') return { text, report: event.report };
      }
    },
    fetch: (policy, options) => viaFetch(policy, options, false),
    'streamed fetch': (policy, options) => viaFetch(policy, options, true),
  };

  async function viaFetch(policy, { prompt = 'hello', ...options } = {}, stream) {
    let outcome;
    const onEvent = (event) => {
      if (event.type === 'outcome') outcome = event;
    };
    const response = await post(policy.with({ onEvent, ...options }).fetch, primary, body(prompt, { stream }));
    const text = await response.text();
    const report = await reportOf(response);
    if (!response.ok) throw Object.assign(new Error(text), { class: outcome.class, report });
    return { text, report };
  }

  const sent = () => primary.stats.calls + backup.stats.calls;
  const ledger = () => operations.filter(({ key }) => !isHealth(key));
  return { clock, primary, backup, store, operations, ledger, instance, ask, body, post, sleep, sent };
}

export const INTERFACES = ['run', 'stream', 'fetch', 'streamed fetch'];
export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
