import { createPolicy } from 'llm-breakwater';

export * as browser from 'llm-breakwater/browser';
export * as slim from 'llm-breakwater/slim';
export * as testing from 'llm-breakwater/testing';
export * as workers from 'llm-breakwater/workers';

export const answer: number = (await createPolicy().run(async () => 1)).value;
// @ts-expect-error: the options have real types, not `any`.
createPolicy({ deadlineMs: 'soon' });
