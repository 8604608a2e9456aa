import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { build, preview } from 'vite';
import { root } from '../../scripts/run.js';
import { launchBrowser } from '../support/browser.js';

const outDir = mkdtempSync(join(tmpdir(), 'breakwater-demo-'));
const config = { root: join(root, 'www'), logLevel: 'error', build: { outDir }, preview: { port: 0 } };
await build(config);
const [server, browser] = await Promise.all([preview(config), launchBrowser()]);
const [address] = server.resolvedUrls.local;
after(async () => {
  await browser.close();
  await server.close();
  rmSync(outDir, { recursive: true });
});

/** Opens the built page. The test fails if the page logs an error, throws, or asks another host for anything. */
export async function visit(t, query = '', options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, reducedMotion: 'reduce', ...options });
  const problems = [];
  page.setDefaultTimeout(300_000);
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && problems.push(message.text()));
  page.on('pageerror', (error) => problems.push(error.stack));
  page.on('request', (request) => request.url().startsWith(address) || problems.push(`asked for ${request.url()}`));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(address + query);
  return page;
}

export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
export const pick = (page, group, name) =>
  page.getByRole('radiogroup', { name: group }).getByRole('radio', { name, exact: true }).check();
export const storyEnd = (page) => page.getByText('That is the end of this story').waitFor();

/** A row of the side-by-side table, as numbers: Breakwater's, then the baseline's. */
export async function score(page, label) {
  const cells = await page.getByRole('row', { name: label }).getByRole('cell').allTextContents();
  return cells.map((text) => Number(text.replace(/[^\d.]/g, '')));
}
