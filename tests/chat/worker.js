// Fails any preflight, and answers with the time that its call has left.
import { createPolicy } from 'llm-breakwater';
import { relay } from 'llm-breakwater/workers';

const policy = createPolicy({ targets: [{ name: 'echo', endMarker: 'optional' }] });

async function* timeLeft({ remainingMs }) {
  yield String(remainingMs);
}

export default {
  fetch: (request) =>
    request.method === 'OPTIONS'
      ? new Response(null, { status: 403 })
      : relay(request, policy, (given) => given.stream(timeLeft), { headers: { 'access-control-allow-origin': '*' } }),
};
