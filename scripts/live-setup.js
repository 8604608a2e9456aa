// Readies a real model server for the live tests, in .cache/. Importing it does the set-up, once.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, fail, findProgram, root } from './run.js';

const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const PYTHON_PACKAGES = ['gguf==0.19.0', 'huggingface_hub==2.9.0'];
const cache = join(root, '.cache');

function setUpServer() {
  const prefix = join(cache, 'llama');
  const server = findProgram('llama-server') ?? join(prefix, 'bin', 'llama-server');
  if (existsSync(server)) return server;
  if (!findProgram('micromamba')) fail('llama-server is missing. Put it on PATH, or micromamba, which can install it.');
  const source = ['--override-channels', '--channel', 'conda-forge'];
  if (!attempt('micromamba', 'create', '--yes', '--quiet', '--prefix', prefix, ...source, 'llama.cpp=*=cpu*')) {
    fail('micromamba could not install llama.cpp. Put llama-server on PATH and try again.');
  }
  return server;
}

function setUpModel() {
  const model = join(cache, 'smollm2-135m-instruct.gguf');
  if (existsSync(model)) return model;
  const venv = join(cache, 'venv');
  const python = join(venv, 'bin', 'python');
  if (!attempt('python3', '-m', 'venv', venv)) fail('Python 3 with its venv module is missing. It converts the model.');
  if (!attempt(python, '-m', 'pip', 'install', '--quiet', ...PYTHON_PACKAGES)) {
    fail(`pip could not install ${PYTHON_PACKAGES.join(' and ')}, which convert the model.`);
  }
  if (!attempt(python, 'scripts/convert_model.py', MODEL, model)) fail(`Could not download and convert ${MODEL}.`);
  return model;
}

export const serverPath = setUpServer();
export const modelPath = setUpModel();
console.error(`server: ${serverPath}\nmodel: ${modelPath}`);
