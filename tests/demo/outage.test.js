import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { root } from '../../scripts/run.js';

// An empty environment: no API key, and no colours.
const node = (...args) => promisify(execFile)(process.execPath, args, { cwd: root, env: {} });
const { stdout, stderr } = await node('examples/outage/main.ts');

test('every call of the terminal run gets a whole answer, with no API key', () => {
  assert.match(stdout, /^(\d+) of \1 calls got a whole answer\.$/m);
  assert.doesNotMatch(stdout, /FAILED/);
  assert.equal(stderr, '');
});

test('each of the three SDKs is answered by the primary and by the backup', () => {
  for (const sdk of ['openai', 'anthropic', 'google']) {
    for (const target of ['primary', 'backup']) assert.match(stdout, new RegExp(` s  ${sdk} +${target} `));
  }
});

test('the run says why the backup answered, and how the breakers stood', () => {
  assert.match(stdout, /backup +● closed +● closed +primary overloaded \(529\)/);
  assert.match(stdout, /backup +○ open +● closed +primary skipped \(open\)/);
});

test("the primary's breaker opens, is probed, and ends closed", () => {
  const states = [...stdout.matchAll(/primary's breaker is ([\w-]+)/g)].map(([, state]) => state);
  assert.match(states.join(' '), /^(open half-open )+closed$/);
});

test('npm start names a flag that it does not know, before it does any work', async () => {
  await assert.rejects(node('scripts/start.js', '--srve'), { code: 1, stderr: /^\nUnknown option '--srve'.*\nUsage/ });
});
