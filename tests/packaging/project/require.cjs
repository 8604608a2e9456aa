const breakwater = require('llm-breakwater');
const { failover } = require('./failover.js');

failover(breakwater, JSON.parse(process.argv[2])).then((result) => console.log(JSON.stringify(result)));
