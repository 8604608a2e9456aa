import { launchBrowser, servePage } from '../../tests/support/browser.js';
import { startWorker } from '../../tests/support/worker.js';
import { chosen, printTable } from '../figures.js';
import { createCases } from './cases.js';
import { measureCases } from './measure.js';

const RUNTIMES = {
  node: async () => measureCases(await createCases()),
  async workerd() {
    const worker = await startWorker(new URL('./worker.js', import.meta.url));
    return worker
      .fetch('/')
      .then((response) => response.json())
      .finally(worker.close);
  },
  async chromium() {
    const [site, browser] = await Promise.all([servePage(new URL('./page.js', import.meta.url)), launchBrowser()]);
    try {
      const page = await browser.newPage();
      await page.goto(site.origin);
      return await page.evaluate('measured');
    } finally {
      await browser.close();
      await site.close();
    }
  },
};

export async function main(names) {
  for (const name of chosen(RUNTIMES, names))
    printTable(`Microseconds in ${name}`, ['', 'bare', 'Breakwater adds', 'peer', 'it adds'], await RUNTIMES[name]());
}
