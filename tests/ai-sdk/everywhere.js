// A Worker, and a page: both give what a user would see for each fault.
import { generateText } from 'ai';
import { restartable } from 'llm-breakwater/ai-sdk';
import { readChat, readText, rig } from './rig.js';

async function observe() {
  const seen = {};
  for (const type of ['error_event', 'stall', 'cut', 'quiet_end']) {
    // Only a stall needs the idle limit, and a busy machine must not meet it otherwise.
    const limits = type === 'stall' ? { idleMs: 1000 } : {};
    const broken = (at, vendors) => rig({ vendors, a: { fault: { type, at }, tokenMs: 2 }, ...limits }).model;
    const [early, late, restarted] = await Promise.all([
      readText({ model: broken('before_content', ['claude', 'gemini']) }),
      readText({ model: broken('after_content', ['gemini', 'chat']) }),
      readChat(restartable(broken('after_content', ['responses', 'claude']))),
    ]);
    seen[type] = [early.text, late.thrown?.name, restarted.text];
  }
  seen.whole = (await generateText({ model: rig({ a: { fault: 'reset' } }).model, prompt: 'Hi' })).text;
  return seen;
}

globalThis.observe = observe;
export default { fetch: async () => Response.json(await observe()) };
