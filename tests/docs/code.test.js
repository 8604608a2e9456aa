import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { root } from '../../scripts/run.js';
import { PAGES } from './pages.js';

const NOT_CODE = ['text', 'mermaid', 'toml'];
// An example's README quotes its own program, which has its own tests.
const manual = PAGES.filter(({ path }) => !path.startsWith('examples'));
const blocks = manual.flatMap((page) => page.blocks).filter(({ language }) => !NOT_CODE.includes(language));
const { scripts } = JSON.parse(await readFile(join(root, 'package.json')));

// Inside the checkout, the package's own name resolves to its build.
await mkdir(join(root, '.cache'), { recursive: true });
const folder = await mkdtemp(join(root, '.cache/docs-'));
after(() => rm(folder, { recursive: true }));

const keys = ['OPENAI', 'ANTHROPIC', 'GEMINI'].map((provider) => [`${provider}_API_KEY`, 'test']);
const env = { PATH: process.env.PATH, ...Object.fromEntries(keys) };
const run = (command, ...args) =>
  promisify(execFile)(command, args, { cwd: folder, env }).catch(({ message, stdout }) =>
    assert.fail(`${message}\n${stdout}`),
  );

async function save({ place, language, code }) {
  const file = `${place.replace(/\W/g, '-')}.${language}`;
  await writeFile(join(folder, file), code);
  return file;
}

const CHECKS = {
  js: async (block) => run(process.execPath, '--import', import.meta.resolve('./offline.js'), await save(block)),
  json: ({ code }) => JSON.parse(code),
  async sh(block) {
    await run('bash', '-n', await save(block));
    for (const [, name] of block.code.matchAll(/\bnpm run ([\w:-]+)/g)) assert.ok(name in scripts, `no script ${name}`);
    for (const [, file] of block.code.matchAll(/\bnode (\w+\/\S+)/g)) assert.ok(existsSync(join(root, file)), file);
  },
};

test('each TypeScript block type-checks against the built package', async () => {
  const files = await Promise.all(blocks.filter(({ language }) => language === 'ts').map(save));
  assert.ok(files.length > 0);
  const compilerOptions = { noEmit: true, rootDir: '.', types: ['node'] };
  const project = { extends: join(root, 'tsconfig.json'), compilerOptions, files, include: [] };
  await writeFile(join(folder, 'tsconfig.json'), JSON.stringify(project));
  await run(join(root, 'node_modules/.bin/tsc'));
});

for (const block of blocks.filter(({ language }) => language !== 'ts')) {
  test(`the ${block.language} block at ${block.place} works`, async () => {
    assert.ok(block.language in CHECKS, `mark it as one of ${['ts', ...Object.keys(CHECKS), ...NOT_CODE].join(', ')}`);
    await CHECKS[block.language](block);
  });
}
