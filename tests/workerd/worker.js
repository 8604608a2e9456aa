import { classify, createPolicy } from 'llm-breakwater';
import { askSdk } from '../host/support/clients.js';
import { overSockets } from '../host/support/matrix.js';
import { post, rawRequest } from '../host/support/requests.js';

// The fakes' ports are not known yet, so these targets have no base and differ by model.
const shared = (options, primary) =>
  createPolicy({
    targets: [
      { name: 'primary', model: 'big', ...primary },
      { name: 'backup', model: 'small' },
    ],
    ...options,
  });
const template = () => Response.json({ sorry: true });

// Each is made at module scope and shared by all requests.
const policies = {
  plain: shared({ retry: { baseMs: 5 }, hedge: false }),
  touchy: shared({ breaker: { failures: 1, openMs: 50 }, hedge: false }),
  narrow: shared({ chain: ['primary'] }, { maxConcurrent: 2 }),
  single: shared({ hedge: false }, { maxConcurrent: 1 }),
  templated: shared({ retry: { attempts: 1 }, lastResort: template }),
};

const routes = {
  sdk: async ({ policy, format, ...request }) => askSdk(format, { ...request, fetch: policies[policy].fetch }),
  stats: ({ policy }) => policies[policy].stats(),
  converse: ({ origins, subject }) => overSockets(createPolicy, origins, subject),
  relay({ policy, origin, ...fields }) {
    const [url, body] = rawRequest('openai-chat', origin, fields);
    return policies[policy].fetch(new Request(url, post(body)));
  },
  async classifyFailure({ origin }) {
    const [url, body] = rawRequest('openai-chat', origin);
    return fetch(url, post(body))
      .then((response) => response.text())
      .catch(classify);
  },
  async get({ policy, url, headers }) {
    return policies[policy].fetch(url, { headers });
  },
};

export default {
  async fetch(request) {
    const result = await routes[new URL(request.url).pathname.slice(1)](await request.json());
    return result instanceof Response ? result : Response.json(result);
  },
};
