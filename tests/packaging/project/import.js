import process from 'node:process';
import * as breakwater from 'llm-breakwater';
import { failover } from './failover.js';

console.log(JSON.stringify(await failover(breakwater, JSON.parse(process.argv[2]))));
