import * as breakwater from 'llm-breakwater';
import { failover } from './failover.js';

export default {
  fetch: async (request) => Response.json(await failover(breakwater, await request.json())),
};
