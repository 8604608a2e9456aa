import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/run.js';
import { PAGES, readPage } from './pages.js';

/** As GitHub makes them from headings. */
const anchorsOf = ({ prose }) =>
  Array.from(prose.matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function resolves(from, link) {
  const [file, anchor] = link.split('#');
  const path = file ? join(dirname(from), file) : from;
  return existsSync(join(root, path)) && (!anchor || anchorsOf(readPage(path)).includes(anchor));
}

test('each relative link leads to a file, and to a heading in it', () => {
  const links = PAGES.flatMap(({ path, prose }) =>
    Array.from(prose.replace(/`[^`\n]*`/g, '').matchAll(/\]\((?![a-z]+:)([^)\s]+)\)/g), ([, link]) => [path, link]),
  );
  assert.ok(links.length > 0);
  assert.deepEqual(
    links.filter(([path, link]) => !resolves(path, link)),
    [],
  );
});
