import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

/** With no other import, the wasm cannot read a clock, set a timer, log or reach a network. */
const ALLOWED = [
  '__wbg___wbindgen_throw', // Reports a misuse of the glue.
  '__wbg_getRandomValues', // Seeds an engine.
  '__wbg_new', // Makes the TypeError for a wrong option.
  '__wbindgen_generic', // Makes a string.
  '__wbindgen_init_externref_table',
];

const wasm = new URL(import.meta.resolve('llm-breakwater/core.wasm'));

test('the wasm imports only the functions on the allow-list', () => {
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(readFileSync(wasm)));
  const names = imports.map(({ name }) => name.replace(/_[0-9a-f]{16}$/, ''));
  assert.deepEqual(names.sort(), ALLOWED);
});

test('the one constructor that it imports is that of TypeError', () => {
  const glue = readFileSync(new URL('core.js', wasm), 'utf8');
  assert.equal(glue.match(/__wbg_new_\w+: function.*\s+const ret = new (\w+)/)[1], 'TypeError');
});
