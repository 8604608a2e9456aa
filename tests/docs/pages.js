import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/run.js';

const FENCED = /^ *```(\w*)[^\n]*\n(.*?)^ *```$/gms;

/** A Markdown file, as its code blocks and the prose around them. */
export function readPage(path) {
  const text = readFileSync(join(root, path), 'utf8');
  const blocks = Array.from(text.matchAll(FENCED), ({ 1: language, 2: code, index }) => ({
    language,
    code,
    place: `${path}:${text.slice(0, index).split('\n').length}`,
  }));
  return { path, blocks, prose: text.replace(FENCED, '') };
}

export const PAGES = globSync(['*.md', 'docs/*.md', 'examples/*/README.md'], { cwd: root }).sort().map(readPage);
