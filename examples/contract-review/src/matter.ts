import { DurableObject } from 'cloudflare:workers';
import { type Env, seconds } from './env.ts';
import type { Advice, Labels } from './review.ts';

/** One step of one document's review. The text stays here, since a message holds only 128 KB. */
export interface Job {
  matter: string;
  hash: string;
  step: 'labels' | 'advice';
}

export interface Review {
  v: 1;
  matter: string;
  hash: string;
  /** With the last two, the document is in the operator's inbox. */
  status: 'queued' | 'done' | 'fix_file' | 'with_operator';
  labels?: Labels;
  advice?: Advice;
}

const FIRST_RESEND_MS = seconds(120);
const LONGEST_RESEND_MS = seconds(6 * 3600);

const stepOf = (review: Review): Job['step'] => (review.labels ? 'advice' : 'labels');

/**
 * A matter's documents and results. It is also their outbox: a write and a send cannot be one transaction,
 * so a document stays due here, and is sent again, until its step has ended. Keys make the duplicates harmless.
 */
export class Matter extends DurableObject<Env> {
  readonly #kv = this.ctx.storage.kv;

  /** The same file again changes nothing. */
  async upload(matter: string, hash: string, text: string): Promise<Review> {
    const known = this.review(hash);
    if (known) return known;
    this.#kv.put(`text:${hash}`, text);
    return this.#save({ v: 1, matter, hash, status: 'queued' });
  }

  review(hash: string): Review | undefined {
    return this.#kv.get(`review:${hash}`);
  }

  /** The text to work on, unless this message is a duplicate of one that has ended. */
  textFor(job: Job): string | undefined {
    return this.#awaiting(job) && this.#kv.get(`text:${job.hash}`);
  }

  /** The first result of a step stands. It also counts if a duplicate has given up meanwhile. */
  async finish(job: Job, result: { labels: Labels } | { advice: Advice }): Promise<void> {
    const review = this.review(job.hash);
    if (!review || review[job.step]) return;
    await this.#save({ ...review, ...result, status: job.step === 'advice' ? 'done' : 'queued' });
  }

  /** Hands the document to the operator. False if the step has a result after all. */
  async park(job: Job, status: 'fix_file' | 'with_operator'): Promise<boolean> {
    const review = this.review(job.hash);
    if (!review || review[job.step]) return false;
    await this.#save({ ...review, status });
    return true;
  }

  async reopen(job: Job): Promise<void> {
    const review = this.review(job.hash);
    if (review && !review[job.step]) await this.#save({ ...review, status: 'queued' });
  }

  override async alarm(): Promise<void> {
    const outbox = () => [...this.#kv.list<Due>({ prefix: 'due:' })];
    for (const [key] of outbox()) {
      // Read afresh, since a step may end while an earlier message is being sent.
      const due = this.#kv.get<Due>(key);
      if (!due || due.at > Date.now()) continue;
      await this.env.REVIEWS.send(due.job).catch((error) => console.error('the outbox will try again:', error));
      if (this.#kv.get<Due>(key)?.id !== due.id) continue;
      // The gap doubles, so that a long outage makes few duplicates.
      this.#kv.put(key, { ...due, at: Date.now() + due.gapMs, gapMs: Math.min(2 * due.gapMs, LONGEST_RESEND_MS) });
    }
    const next = outbox().reduce((soonest, [, { at }]) => Math.min(soonest, at), Infinity);
    if (next < Infinity) await this.ctx.storage.setAlarm(Math.max(next, Date.now()));
  }

  #awaiting({ hash, step }: Job): Review | undefined {
    const review = this.review(hash);
    return review?.status === 'queued' && stepOf(review) === step ? review : undefined;
  }

  /** With no await between them, the review, its outbox entry and the alarm are written together. */
  async #save(review: Review): Promise<Review> {
    const { matter, hash, status } = review;
    this.#kv.put(`review:${hash}`, review);
    if (status === 'queued') {
      const job = { matter, hash, step: stepOf(review) };
      this.#kv.put<Due>(`due:${hash}`, { id: crypto.randomUUID(), job, at: 0, gapMs: FIRST_RESEND_MS });
      await this.ctx.storage.setAlarm(Date.now());
    } else {
      this.#kv.delete(`due:${hash}`);
    }
    return review;
  }
}

interface Due {
  id: string;
  job: Job;
  at: number;
  gapMs: number;
}
