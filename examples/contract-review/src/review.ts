// The calls to the models, and what may stand in for what.

import Anthropic from '@anthropic-ai/sdk';
import { type Attempt, createPolicy, type Policy, type Report } from 'llm-breakwater';
import { durableObjectStore } from 'llm-breakwater/workers';
import OpenAI from 'openai';
import { env, seconds } from './env.ts';

export interface Labels {
  labels: string[];
  manualReview: boolean;
  report: Report;
}

export interface Advice {
  text: string;
  report: Report;
}

const CLAUSES = ['confidentiality', 'governing_law', 'indemnity', 'liability_cap', 'non_compete', 'termination'];
const CLAUDE = 'claude-sonnet-5-6';
const GPT = 'gpt-4o-mini';

const CLAUDE_LABELS = `You label contracts. Of the clause types ${CLAUSES.join(', ')}, find those that the contract has.
Answer with JSON alone, as {"labels": [...]}.`;
// A small model does better with an example and a narrower task.
const GPT_LABELS = `Return JSON such as {"labels": ["termination"]}. Use only these labels: ${CLAUSES.join(', ')}.
Give a label only if the contract has a clause that plainly says so.`;
const ADVICE = 'You advise an attorney. Name the main risks in this contract, and what to negotiate.';

const anthropic = new Anthropic({ baseURL: env.ANTHROPIC_BASE_URL, apiKey: env.ANTHROPIC_API_KEY ?? 'unset' });
const openai = new OpenAI({ baseURL: env.OPENAI_BASE_URL, apiKey: env.OPENAI_API_KEY ?? 'unset' });

const policy = createPolicy({
  targets: [
    { name: 'claude', model: CLAUDE },
    { name: 'gpt', model: GPT },
  ],
  store: durableObjectStore(env.STORE),
  deadlineMs: seconds(120),
  breaker: { failures: 5, withinMs: seconds(30), openMs: seconds(45) },
  // Long waits belong in the queue, where they cost nothing.
  retry: { baseMs: seconds(0.5), capMs: seconds(32), maxWaitMs: seconds(5) },
});

/** Both share Claude's breaker. Advice has no other target, so it waits for Claude. */
export const policies = {
  labels: policy.with({ workflow: 'labels', chain: ['claude', 'gpt'] }),
  advice: policy.with({ workflow: 'advice', chain: ['claude'] }),
};

export async function extractLabels(labels: Policy, key: string, contract: string): Promise<Labels> {
  const { value, report } = await labels.run(
    {
      claude: (attempt) => askClaude(CLAUDE_LABELS, contract, attempt),
      gpt: (attempt) => askGpt(GPT_LABELS, contract, attempt),
    },
    { key, accept: (answer) => labelsIn(answer) !== undefined, lastResort: () => null },
  );
  const found = value && labelsIn(value);
  return { labels: found ?? [], manualReview: !found, report };
}

export async function writeAdvice(advice: Policy, key: string, contract: string): Promise<Advice> {
  const { value, report } = await advice.run((attempt) => askClaude(ADVICE, contract, attempt), {
    key,
    accept: (answer: Anthropic.Message) => answer.stop_reason === 'end_turn' && textOf(answer) !== '',
  });
  return { text: textOf(value), report };
}

// These return the provider's whole answer, from which the policy reads refusals and token counts.
function askClaude(system: string, content: string, { options }: Attempt): Promise<Anthropic.Message> {
  const messages = [{ role: 'user' as const, content }];
  return anthropic.messages.create({ model: CLAUDE, max_tokens: 4096, system, messages }, options);
}

function askGpt(system: string, content: string, { options }: Attempt): Promise<OpenAI.ChatCompletion> {
  const messages = [
    { role: 'system' as const, content: system },
    { role: 'user' as const, content },
  ];
  return openai.chat.completions.create({ model: GPT, response_format: { type: 'json_object' }, messages }, options);
}

function textOf(answer: Anthropic.Message | OpenAI.ChatCompletion): string {
  if ('choices' in answer) return answer.choices[0]?.message.content ?? '';
  return answer.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
}

function labelsIn(answer: Anthropic.Message | OpenAI.ChatCompletion): string[] | undefined {
  try {
    // Models like to put their JSON in a code fence.
    const { labels } = JSON.parse(textOf(answer).match(/\{.*\}/s)?.[0] ?? '');
    return labels.every((label: string) => CLAUSES.includes(label)) ? labels : undefined;
  } catch {
    return undefined;
  }
}
