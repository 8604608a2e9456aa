import { chosen } from '../figures.js';
import { crowds } from './crowds.js';
import { memory } from './memory.js';
import { sizes } from './sizes.js';
import { start } from './start.js';

const PARTS = { start, sizes, crowds, memory };

export async function main(names) {
  for (const name of chosen(PARTS, names)) await PARTS[name]();
}
