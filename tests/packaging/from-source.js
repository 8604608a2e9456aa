// Cold builds, too slow for `npm test`: run `npm run test:source`. The git URL installs the last commit.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { attempt, root } from '../../scripts/run.js';
import { assertFailsOver, assertNamesNoFolder, newProject } from './install.js';

const { installed, install, script } = await newProject();

test('a git URL installs, building the package on the way', async (t) => {
  await install(`git+${pathToFileURL(root)}`);
  for (const file of ['import.js', 'require.cjs']) {
    await t.test(`it fails over in ${file}`, (t) => assertFailsOver(t, script(process.execPath, file)));
  }
  await t.test('no file in it names a folder of this machine', () => assertNamesNoFolder(installed));
});

test('cargo packages the crate, and builds what it has packed', () => {
  assert.ok(attempt('cargo', 'package', '--locked', '--allow-dirty', '--package=llm-breakwater'));
});
