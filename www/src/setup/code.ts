import { MODELS, NAMES, type Name } from '../sim/providers.ts';
import { type PolicyText, settingsOf } from './policy.ts';

function literal(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (typeof value === 'object') return `{ ${properties(value as object).join(', ')} }`;
  return typeof value === 'string' ? `'${value}'` : String(value);
}

function properties(object: object): string[] {
  return Object.entries(object).map(([name, value]) => `${name}: ${literal(value)}`);
}

function target(name: Name): string {
  const variable = `env.${name.toUpperCase()}`;
  return `  { name: '${name}', model: '${MODELS[name].model}', baseURL: ${variable}_URL, apiKey: ${variable}_KEY },`;
}

const LAST_RESORT = [
  'lastResort: () =>',
  "  Response.json({ choices: [{ message: { role: 'assistant', content: 'Back soon.' } }] }),",
];

/** A module that makes this policy, which must be a valid one. */
export function codeOf(policy: PolicyText): string {
  const options = [
    ...properties(settingsOf(policy)).map((line) => `${line},`),
    'targets: [',
    ...NAMES.map(target),
    '],',
    ...(policy.lastResort === 'off' ? [] : LAST_RESORT),
  ];
  return [
    "import { env } from 'node:process';",
    "import { createPolicy } from 'llm-breakwater';",
    '',
    '// Give policy.fetch to your SDK as its fetch option.',
    'export const policy = createPolicy({',
    ...options.map((line) => `  ${line}`),
    '});',
    '',
  ].join('\n');
}
