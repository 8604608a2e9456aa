import assert from 'node:assert/strict';
import { test } from 'node:test';
import { virtualClock } from 'llm-breakwater/testing';

const sleep = (clock, ms) => new Promise((resolve) => clock.setTimeout(resolve, ms));

test('timers fire at their time, in order, with ties in the order they were set', async () => {
  const clock = virtualClock(0);
  const fired = [];
  const timers = Object.entries({ d: 30, a: 10, x: 10, b: 10, c: 20, late: 31 }).map(([name, ms]) =>
    clock.setTimeout(() => fired.push(`${name}@${clock.now()}`), ms),
  );
  clock.clearTimeout(timers[2]);
  clock.clearTimeout(timers[2]);
  await clock.advance(30);
  assert.deepEqual(fired, ['a@10', 'b@10', 'c@20', 'd@30']);
  assert.equal(clock.pending, 1);
});

test('promises and streams settle between timers', async () => {
  const clock = virtualClock(0);
  const times = [];
  const work = (async () => {
    for (let round = 0; round < 3; round++) {
      await sleep(clock, 10);
      await new Response(new Response('text').body.pipeThrough(new TransformStream())).text();
      times.push(clock.now());
    }
  })();
  await clock.advance(100);
  assert.deepEqual(times, [10, 20, 30]);
  await work;
});

test('overlapping advances add up', async () => {
  const clock = virtualClock(0);
  await Promise.all([clock.advance(10), clock.advance(20)]);
  assert.equal(clock.now(), 30);
});

test('run waits out real work, stops when its promise settles, and passes on a rejection', async () => {
  const clock = virtualClock(0);
  const work = sleep(globalThis, 20).then(async () => {
    clock.setTimeout(assert.fail, 1000);
    await sleep(clock, 50);
    throw new Error('done');
  });
  await assert.rejects(clock.run(work), /done/);
  assert.equal(clock.now(), 50);
});
