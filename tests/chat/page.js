import { fetchEvents } from 'llm-breakwater/browser';

globalThis.readText = async (url) => {
  const events = await Array.fromAsync(fetchEvents(url, { method: 'POST', body: 'Hi', deadlineMs: 30_000 }));
  return events.map(({ text }) => text ?? '').join('');
};
