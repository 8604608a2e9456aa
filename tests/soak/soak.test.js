// The short form of `npm run soak`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LIMITS } from './limit-cases.js';
import { tryLimit } from './limits.js';
import { RUNTIMES } from './runtimes.js';
import { soak } from './soak.js';

const SLOW = ['live calls', 'credentials', 'other targets', 'workflows'];

test('faults and lost clients leave no wrong answer, hung call, lease or socket', { concurrency: true }, (t) =>
  Promise.all(
    Object.keys(RUNTIMES).map((runtime) =>
      t.test(`in ${runtime}`, async () => {
        const { endings, faults } = await soak(runtime, { rounds: 1, requests: 400 });
        assert.ok(endings.whole > 0 && endings.left > 0 && faults > 0, JSON.stringify({ endings, faults }));
      }),
    ),
  ),
);

for (const limit of Object.keys(LIMITS).filter((limit) => !SLOW.includes(limit))) {
  test(`the limit on ${limit} holds just below and far above, under a memory cap`, async () => {
    for (const side of ['below', 'above']) await tryLimit(limit, side);
  });
}
