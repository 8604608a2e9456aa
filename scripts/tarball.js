// Packs the last build into the folder given, by default the project's root, and prints the tarball's name.
// Unlike `npm pack` it leaves out `prepare`, which only a git URL needs, and which npm warns of in a tarball.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { root, run } from './run.js';

const { scripts, allowScripts, devDependencies, ...manifest } = JSON.parse(readFileSync(join(root, 'package.json')));
const staging = mkdtempSync(join(tmpdir(), 'breakwater-tarball-'));
process.on('exit', () => rmSync(staging, { recursive: true }));

for (const path of [...manifest.files, 'README.md', 'LICENSE']) {
  cpSync(join(root, path), join(staging, path), { recursive: true });
}
writeFileSync(join(staging, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
run('npm', 'pack', staging, '--loglevel=warn', '--pack-destination', resolve(process.argv[2] ?? root));
