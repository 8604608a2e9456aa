import assert from 'node:assert/strict';
import { test } from 'node:test';
import axe from 'axe-core';
import { STORIES } from '../../www/src/setup/stories.ts';
import { pick, press, score, storyEnd, visit } from './site.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const primaryOf = (page) => page.getByRole('region', { name: 'Primary', exact: true });

test('a visitor takes the breaker from closed to open to half-open to closed', async (t) => {
  const page = await visit(t, '?story=sandbox&breaker.openMs=3000');
  const status = primaryOf(page).locator('.status strong');
  async function stepUntil(state) {
    for (let steps = 0; (await status.textContent()) !== state; steps++) {
      assert.ok(steps < 40, `it never became ${state}`);
      await press(page, 'Step');
      await page.locator('.transport[aria-busy=false]').waitFor();
    }
    assert.equal(await primaryOf(page).locator('.state.current').textContent(), state.slice(0, -1));
    return primaryOf(page).textContent();
  }
  await press(page, 'Pause');
  assert.match(await stepUntil('Closed.'), /has not tripped/);
  await pick(page, 'Break the primary', '529');
  assert.match(await stepUntil('Open.'), /Probe in \d\.\d s.*too many calls failed/);
  await pick(page, 'Break the primary', 'Healthy');
  assert.match(await stepUntil('Half-open.'), /One probe is testing it/);
  assert.match(await stepUntil('Closed.'), /the probe succeeded/);
});

for (const [id, { label }] of Object.entries(STORIES).filter(([, { scenes }]) => scenes.length > 0)) {
  test(`“${label}” plays to its end with no console error, and Breakwater's users see no error`, async (t) => {
    const page = await visit(t, '?story=sandbox');
    await pick(page, 'Story', label);
    await pick(page, 'Speed', '60×');
    await storyEnd(page);
    const [ours, theirs] = await score(page, 'Calls sent into a fault');
    assert.ok(ours < theirs / 2, `${ours} against ${theirs}`);
    assert.equal((await score(page, 'Errors that users saw'))[0], 0);
    await page.waitForURL(`**/?story=${id}&seed=7&speed=60`);
  });
}

test('a link replays the same figures at any speed, and another seed gives others', async (t) => {
  const tables = [];
  for (const query of ['?seed=3&speed=60', '?seed=3&speed=30', '?seed=4&speed=60']) {
    const page = await visit(t, query);
    await storyEnd(page);
    tables.push(await page.locator('.score').textContent());
    await page.close();
  }
  assert.equal(tables[0], tables[1]);
  assert.notEqual(tables[0], tables[2]);
});

test('switches and traffic, set by keyboard, are kept in the URL and survive a reload', async (t) => {
  const page = await visit(t);
  await primaryOf(page).getByRole('radio', { name: 'Healthy' }).press('ArrowLeft');
  await page.getByRole('slider', { name: 'Traffic' }).press('End');
  await page.waitForURL(/story=sandbox.*rps=50.*primary=quota/);
  await page.reload();
  await primaryOf(page).getByText('it is benched').waitFor();
  assert.equal(await page.getByRole('slider', { name: 'Traffic' }).inputValue(), '50');
});

test('a damaged link is named as text, and the page still works', async (t) => {
  const page = await visit(t, `?story=${encodeURIComponent(MARKUP)}`);
  const message = await page.getByRole('alert').textContent();
  assert.match(message, /link is damaged.*story must be one of basics/);
  assert.ok(message.includes(MARKUP));
  assert.equal(await page.locator('main img').count(), 0);
  await page.getByRole('timer').getByText('0:00').waitFor({ state: 'hidden' });
});

test('clicking a call shows its waterfall, with the hedge and the deadline', async (t) => {
  const page = await visit(t, '?story=sandbox&primary=hang&speed=10');
  const hedged = page.locator('.calls button', { hasText: 'hedge' }).last();
  await hedged.waitFor();
  await press(page, 'Pause');
  await page.locator('.calls').hover();
  await hedged.click();
  const [, number] = (await hedged.locator('span').first().textContent()).split('#');
  const shown = await page.locator('.waterfall').textContent();
  assert.match(shown, new RegExp(`^Call ${number},.*deadline 10.0 s.*Primary.*overtaken.*Backup, hedge ✓ answered`));
});

test("the editor shows the core's complaint, applies a valid policy, and copies it as code", async (t) => {
  const page = await visit(t, '?speed=60', { permissions: ['clipboard-read', 'clipboard-write'] });
  const attempts = page.getByRole('textbox', { name: 'retry.attempts' });
  await attempts.fill('0');
  assert.match(await page.locator('#complaint').textContent(), /retry\.attempts.*0/);
  assert.equal(await attempts.getAttribute('aria-invalid'), 'true');
  assert.ok(await page.getByRole('button', { name: 'Apply and replay' }).isDisabled());

  await attempts.fill('1');
  await page.getByRole('checkbox', { name: 'Template' }).uncheck();
  await press(page, 'Copy as code');
  await page.getByText('Copied.').waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /retry: \{ attempts: 1 \}/);
  await press(page, 'Apply and replay');
  await page.waitForURL(/retry\.attempts=1&.*lastResort=off/);
  await page.getByText(/^Errors: [1-9]\d* with Breakwater/).waitFor();
});

test('a cut chat stream is taken back, counted down and answered by the fallback, all as text', async (t) => {
  const page = await visit(t);
  await press(page, 'Pause');
  await page.getByRole('textbox', { name: 'Message' }).fill(MARKUP);
  const countdown = page.getByText(/Trying again/).waitFor();
  await press(page, 'Send');
  await countdown;
  await page.getByText('Fallback: answered by the backup').waitFor();
  assert.match(await page.locator('.retracted del').textContent(), /^You asked/);
  const answer = await page.locator('.answer').textContent();
  assert.ok(answer.startsWith(`You asked “${MARKUP}”`) && answer.endsWith('keeps the harbour calm.'), answer);
  assert.equal(await page.locator('main img').count(), 0);

  await pick(page, 'What goes wrong', 'Break everything');
  await press(page, 'Send');
  await page.getByText('Template: no model could answer').waitFor();
});

test('calls travel as dots, unless the visitor prefers reduced motion', async (t) => {
  for (const reducedMotion of ['reduce', 'no-preference']) {
    const page = await visit(t, '?story=sandbox&speed=3', { reducedMotion });
    const pictures = await page.evaluate(async () => {
      const seen = new Set();
      do {
        await new Promise(requestAnimationFrame);
        const time = document.querySelector('.time').textContent;
        if (time > '0:00') seen.add(document.querySelector('.flow canvas').toDataURL());
      } while (document.querySelector('.time').textContent < '0:04');
      return seen.size;
    });
    assert.equal(pictures > 1, reducedMotion !== 'reduce');
    await page.close();
  }
});

for (const [colorScheme, width] of [
  ['light', 1280],
  ['dark', 1280],
  ['light', 360],
  ['dark', 360],
]) {
  test(`in ${colorScheme} at ${width} px axe finds no violation, and nothing overflows`, async (t) => {
    const query = '?story=sandbox&primary=overloaded&speed=10&breaker.openMs=600000';
    const page = await visit(t, query, { colorScheme, viewport: { width, height: 800 } });
    await press(page, 'Send');
    await primaryOf(page).getByText('Calls skip it').waitFor();
    await page.locator('.waterfall li').first().waitFor();
    await press(page, 'Pause');
    await page.getByRole('textbox', { name: 'deadlineMs' }).fill('soon');
    await page.locator('.retracted').waitFor();
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => axe.run());
    assert.deepEqual(
      violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => [id, html, failureSummary])),
      [],
    );
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  });
}
