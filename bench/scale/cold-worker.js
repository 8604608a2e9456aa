export default {
  async fetch() {
    // The runtime loads its own classes at their first use, which is not the package's cost.
    await new Response(new Response('0').body).json();
    const began = performance.now();
    // Bundled, so that this evaluates the package and no more.
    const { createPolicy } = await import('llm-breakwater');
    const answer = { choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] };
    const targets = [{ name: 'primary', baseURL: 'https://primary.test/v1' }];
    const policy = createPolicy({ targets, fetch: async () => Response.json(answer) });
    const body = JSON.stringify({ model: 'm', messages: [] });
    await (await policy.fetch('https://primary.test/v1/chat/completions', { method: 'POST', body })).json();
    return Response.json(performance.now() - began);
  },
};
