import { operatorInbox, queueConsumer } from 'llm-breakwater/workers';
import { env } from './env.ts';
import type { Job } from './matter.ts';
import { extractLabels, policies, writeAdvice } from './review.ts';

export const inbox = operatorInbox<Job>(env.INBOX, { queue: env.REVIEWS });

const keyOf = ({ matter, hash }: Job): string => `${matter}:${hash}`;

export const consumer = queueConsumer<Job>({
  policy: (job) => policies[job.step],
  queue: env.REVIEWS,
  deadLetterQueue: 'reviews-dead',
  inbox,
  idOf: keyOf,

  async handle(job, { policy }) {
    const matter = env.MATTERS.getByName(job.matter);
    const text = await matter.textFor(job);
    if (text === undefined) return;
    const key = keyOf(job);
    const result =
      job.step === 'labels'
        ? { labels: await extractLabels(policy, key, text) }
        : { advice: await writeAdvice(policy, key, text) };
    // A duplicate may have left a letter. It goes first, while the outbox still holds the document.
    await inbox.dismiss(key);
    await matter.finish(job, result);
  },

  async onDeadLetter({ id, body: job, class: failure }) {
    const status = failure === 'invalid_request' || failure === 'context_length' ? 'fix_file' : 'with_operator';
    if (!(await env.MATTERS.getByName(job.matter).park(job, status))) await inbox.dismiss(id);
  },
});
