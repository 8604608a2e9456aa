// One instance of a fleet, for a Worker or a page.
import { createPolicy, reportOf } from 'llm-breakwater';

export function instance(store) {
  const policy = createPolicy({ store });
  const body = JSON.stringify({ model: 'm', messages: [] });
  return {
    async ask({ baseURL, ...options }) {
      const response = await policy.with(options).fetch(`${baseURL}/chat/completions`, { method: 'POST', body });
      return { text: await response.text(), report: await reportOf(response) };
    },
    /** The effect is a call to the provider, which counts it. */
    fire: ({ baseURL, key, ...options }) =>
      policy.with(options).once(key, async () => {
        const response = await fetch(`${baseURL}/chat/completions`, { method: 'POST', body });
        return (await response.json()).id;
      }),
    settle: ({ key, value }) => policy.settle(key, value),
  };
}
