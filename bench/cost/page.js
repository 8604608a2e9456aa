import { createCases } from './cases.js';
import { measureCases } from './measure.js';

globalThis.measured = createCases().then(measureCases);
