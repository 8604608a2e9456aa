// Plain JavaScript, so that it runs on Node 20 before anything is installed.
import { run } from '../../scripts/run.js';

run(process.execPath, 'scripts/setup.js');
run('npm', 'run', 'build');
run('node', 'examples/chat/serve.ts');
