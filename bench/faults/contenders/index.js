// A contender takes `{ fetch, targets }` and gives a way to make instances. An instance answers requests with text.
import { aiRetry } from './ai-retry.js';
import { cockatiel, opossum } from './breakers.js';
import { dropIn, restarting, sharing } from './breakwater.js';
import { plainClient } from './openai.js';

export const CONTENDERS = {
  'bare SDK':
    ({ fetch, targets }) =>
    () =>
      plainClient(targets[0], fetch),
  cockatiel,
  opossum,
  'ai-retry': aiRetry,
  breakwater: dropIn,
  'breakwater, restart': restarting,
  'breakwater, shared store': sharing,
};
