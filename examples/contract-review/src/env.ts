import { env as bindings } from 'cloudflare:workers';
import type { Job, Matter } from './matter.ts';

export interface Env {
  MATTERS: DurableObjectNamespace<Matter>;
  STORE: DurableObjectNamespace;
  INBOX: DurableObjectNamespace;
  REVIEWS: Queue<Job>;
  ANTHROPIC_BASE_URL: string;
  OPENAI_BASE_URL: string;
  TIME_SCALE: string;
  // Secrets. A first deployment has none yet.
  ANTHROPIC_API_KEY?: string;
  OPENAI_API_KEY?: string;
  UPLOAD_TOKEN?: string;
  INBOX_TOKEN?: string;
}

export const env = bindings as Env;

/** In milliseconds. A `TIME_SCALE` under 1 lets a drill or a test play a whole outage quickly. */
export const seconds = (count: number): number => Math.ceil(count * 1000 * Number(env.TIME_SCALE));
