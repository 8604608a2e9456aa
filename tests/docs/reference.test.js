// The reference pages against the declarations that the build generates, so that a new name cannot go undocumented.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/run.js';
import { readPage } from './pages.js';

const declarations = ['generated/types', 'options/types']
  .map((file) => readFileSync(join(root, `pkg/dist/${file}.d.ts`), 'utf8'))
  .join('')
  .replace(/\/\*\*.*?\*\//gs, '');

/** The members of an object type, or the words of a union. */
function namesIn(type) {
  const body = declarations
    .split(/^(?=export |type )/m)
    .find((part) => part.match(/(?:type|interface) (\w+)/)?.[1] === type);
  return Array.from(body.matchAll(/^ {4}(\w+)\??:|"(\w[\w-]*)"(?!:)/gm), ([, member, word]) => member ?? word);
}

for (const [page, types] of Object.entries({
  options: 'Settings Retry BreakerRules Limits TargetSpec Target HostOptions PolicyOptions Format Capability',
  classes: 'Class',
  operating: 'Alert Outcome Reason Cause Detail Report AttemptReport Figures Health',
  scopes: 'ScopeLimits',
})) {
  test(`docs/${page}.md names all of ${types}`, () => {
    const named = new Set(
      readPage(`docs/${page}.md`)
        .prose.match(/`[^`]+`/g)
        .flatMap((code) => code.match(/[\w-]+/g)),
    );
    for (const type of types.split(' ')) {
      const names = namesIn(type);
      assert.ok(names.length > 0, type);
      assert.deepEqual(
        names.filter((name) => !named.has(name)),
        [],
        type,
      );
    }
  });
}
