// Shared by the set-up scripts. It runs on Node 20, before any dependency is installed.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export const root = join(import.meta.dirname, '..');

// Children find the project's own Node first, even if node_modules appears only after this process began.
const env = { ...process.env, PATH: join(root, 'node_modules', '.bin') + delimiter + process.env.PATH };

/** The path of the first of these programs that is on PATH. */
export function findProgram(...names) {
  const folders = env.PATH.split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** Runs a command in the project's root, in view, and tells whether it succeeded. */
export function attempt(command, ...args) {
  console.error(`> ${command} ${args.join(' ')}`);
  return spawnSync(command, args, { cwd: root, env, stdio: 'inherit' }).status === 0;
}

/** Runs a command, and ends this process if it fails. */
export function run(command, ...args) {
  if (!attempt(command, ...args)) fail(`\`${command} ${args.join(' ')}\` failed.`);
}

/** What a command prints, or `undefined` if it is missing or fails. */
export function outputOf(command, ...args) {
  const { status, stdout } = spawnSync(command, args, { cwd: root, env, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

export function fail(message) {
  console.error(`\n${message}`);
  process.exit(1);
}
