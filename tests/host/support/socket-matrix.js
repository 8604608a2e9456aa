import assert from 'node:assert/strict';
import { cases, faultOf, titleOf } from './matrix.js';
import { answerOf } from './requests.js';
import { eventually, listening } from './rig.js';

const failing = cases('before_content', 'after_content');
const restarting = cases('after_content')
  .filter(({ way }) => way !== 'fetch')
  .map((subject) => ({ ...subject, afterOutput: 'restart' }));

function verify(subject, { text, error, liveCalls }) {
  assert.equal(liveCalls, 0);
  const recovers = subject.at === 'before_content' || subject.afterOutput;
  // A runtime may drop what came just before a cut, which is then a cut before content.
  if (recovers || (subject.type === 'cut' && !error))
    return assert.deepEqual([text, error], [answerOf('backup'), undefined]);
  assert.ok(error, `"${text}" passed for a whole answer`);
  assert.ok(text !== '' && answerOf('primary').startsWith(text), `"${text}" is not the start of one answer`);
}

/** Checks every broken stream in a runtime, whose `converse(origins, subject)` calls `overSockets`. */
export async function testBrokenStreams(t, converse) {
  // A browser opens only six connections to an origin, so each format has its own pair of servers.
  const byFormat = Map.groupBy([...failing, ...restarting], ({ format }) => format);
  const outcomes = new Map();
  const fakes = [];
  const lanes = Array.from(byFormat.values(), async (subjects) => {
    const primary = await listening(t, 'primary', { fault: faultOf, tokenMs: 5 });
    const backup = await listening(t, 'backup');
    fakes.push(primary, backup);
    const origins = { primary: primary.origin, backup: backup.origin };
    const queue = subjects.values();
    const work = async () => {
      for (const subject of queue) outcomes.set(subject, await converse(origins, subject));
    };
    await Promise.all([work(), work(), work()]);
  });
  await Promise.all(lanes);
  for (const subject of [...failing, ...restarting]) {
    const title = `${titleOf(subject)}${subject.afterOutput ? ', restarted,' : ''} gives one whole answer or an error`;
    await t.test(title, () => verify(subject, outcomes.get(subject)));
  }
  await eventually(() => fakes.every(({ stats }) => stats.open === 0), 'every upstream connection is closed');
}
