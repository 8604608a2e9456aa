import { createCases } from './cases.js';
import { measureCases } from './measure.js';

export default { fetch: async () => Response.json(await measureCases(await createCases())) };
