import * as breakwater from 'llm-breakwater/browser';
import { failover } from './failover.js';

globalThis.failover = (targets) => failover(breakwater, targets);
