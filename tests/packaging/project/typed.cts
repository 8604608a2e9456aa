import breakwater = require('llm-breakwater');

export const wait: number = breakwater.createPolicy().readyInMs();
