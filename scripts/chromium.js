import { existsSync } from 'node:fs';
import { findProgram } from './run.js';

/** The browser for tests: the one in CHROMIUM_PATH, else one on PATH, else Playwright's own download, if any. */
export async function findChromium() {
  const chosen = process.env.CHROMIUM_PATH;
  if (chosen && !existsSync(chosen)) throw new Error(`CHROMIUM_PATH is ${chosen}, which does not exist`);
  const installed = chosen || findProgram('chromium', 'chromium-browser', 'google-chrome');
  if (installed) return installed;
  const { chromium } = await import('playwright-core');
  return existsSync(chromium.executablePath()) ? chromium.executablePath() : undefined;
}
