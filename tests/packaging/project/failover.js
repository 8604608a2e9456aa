/** One streamed call down a chain of `targets`, with the runtime's own fetch. */
export async function failover({ createPolicy, reportOf }, targets) {
  const policy = createPolicy({ targets, retry: { attempts: 8, baseMs: 1 } });
  const response = await policy.fetch(`${targets[0].baseURL}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'm', messages: [], stream: true }),
  });
  const words = (await response.text()).match(/\w+-\d+(?=[ "])/g);
  const { outcome, attempts } = await reportOf(response);
  return { words, outcome, attempts: attempts.map((attempt) => `${attempt.target} ${attempt.class}`) };
}
