import { fakeProvider } from 'llm-breakwater/testing';

export const asksForAdvice = ({ text }) => text.includes('You advise');
export const isUnreadable = ({ text }) => text.includes('UNREADABLE');

const CUES = { confidentiality: /confidential/i, indemnity: /indemnif/i, termination: /terminat/i };

/** Labels by keyword, and one sentence of advice. */
export function answer(request) {
  if (asksForAdvice(request)) return 'Ask for a longer notice period.';
  const contract = request.body.messages.at(-1).content;
  return JSON.stringify({ labels: Object.keys(CUES).filter((label) => CUES[label].test(contract)) });
}

/** Starts both providers on loopback. `vars` points the Worker at them. A file that says UNREADABLE gets a 400. */
export async function startFakes() {
  const settings = { answer, fault: (request) => isUnreadable(request) && 'invalid_request' };
  const [claude, gpt] = ['claude', 'gpt'].map((name) => fakeProvider({ name, ...settings }));
  const servers = await Promise.all([claude.listen(), gpt.listen()]);
  const vars = {
    ANTHROPIC_BASE_URL: servers[0].origin,
    OPENAI_BASE_URL: servers[1].baseURL,
    ANTHROPIC_API_KEY: 'fake',
    OPENAI_API_KEY: 'fake',
    UPLOAD_TOKEN: 'uploader',
    INBOX_TOKEN: 'operator',
  };
  return { claude, gpt, vars, close: () => Promise.all(servers.map((server) => server.close())) };
}
