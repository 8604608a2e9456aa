import * as breakwater from 'llm-breakwater/slim';
import { failover } from './failover.js';

globalThis.failover = (targets) => breakwater.init().then(() => failover(breakwater, targets));
