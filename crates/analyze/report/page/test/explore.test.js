// Uses the page of examples/workers.c as a reader would. `PAGE` names it.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, visit } from "./browser.js";

const browser = await launch();
after(() => browser.close());

const withPage = (name, use, options) => test(name, () => visit(browser, process.env.PAGE, use, options));
const names = (page, section) => page.locator(`#${section} tbody button`).allInnerTexts();
const fileNames = async (page) => (await names(page, "files")).map((path) => path.split("/").at(-1));
const picture = (page, section) => page.locator(`#${section} canvas`).evaluate((canvas) => canvas.toDataURL());
const focused = (page) => page.evaluate(() => document.activeElement.textContent);
const siteRow = (page, source) => page.locator("#sites tbody tr", { hasText: source });

withPage("a finding quotes its line, and narrows the page to it", async (page) => {
  const finding = page.locator(".finding", { hasText: "Small reads or writes" });
  assert.match(await finding.locator("pre").innerText(), /pwrite\(file/);
  await finding.locator("summary").click();
  assert.match(await finding.locator("details").innerText(), /in save_checkpoint[^]*in main[^]*checkpoint\.bin/);
  await finding.locator("h3 button").click();
  assert.deepEqual(await fileNames(page), ["checkpoint.bin"]);
  assert.equal(await page.locator(".finding:visible", { hasText: "fdatasync" }).count(), 0);
});

withPage("choosing a site narrows every other view, and Escape undoes it", async (page) => {
  const whole = await picture(page, "timeline");
  await siteRow(page, "read(table").getByRole("button").click();
  assert.deepEqual(await fileNames(page), ["table.bin"]);
  assert.match(await page.locator("#files tbody").innerText(), /6,192\s+384 MiB/);
  assert.match(await page.locator("#sizes").innerText(), /≤ 16 B\s+48\s+≤ 64 B[^]*≤ 64 KiB\s+6,144\s+≤ 256/);
  assert.match(await page.locator("#offsets select").innerText(), /^\S*table\.bin$/);
  assert.match(await page.locator(".flame").innerText(), /^all\s+main\s+work\s+load_table \(workers\.c:\d+\)\s+read$/);
  assert.notEqual(await picture(page, "timeline"), whole);
  await page.keyboard.press("Escape");
  assert.equal((await fileNames(page)).length, 10);
  assert.equal(await picture(page, "timeline"), whole);
});

withPage("choosing a file narrows the sites and the flame graph", async (page) => {
  await page.locator("#files").getByRole("button", { name: "diary-3.txt" }).click();
  assert.match(await siteRow(page, "fdatasync(").innerText(), /\s24\s*$/);
  assert.equal(await siteRow(page, "pwrite").count(), 0);
  assert.doesNotMatch(await page.locator(".flame").innerText(), /save_checkpoint|minor/);
  assert.match(await page.locator("#offsets .note").innerText(), /All 24\./);
  await page.locator("#choice button").click();
  assert.equal(await siteRow(page, "pwrite").count(), 1);
});

withPage("tables sort and search", async (page) => {
  await page.locator("#files").getByRole("button", { name: "Read" }).click();
  assert.equal((await fileNames(page))[0], "table.bin");
  await page.locator("#files th").getByRole("button", { name: "File" }).click();
  assert.deepEqual((await fileNames(page)).slice(0, 2), ["checkpoint.bin", "diary-0.txt"]);
  await page.locator("#files th").getByRole("button", { name: "File" }).click();
  assert.deepEqual((await fileNames(page)).slice(0, 2), ["table.bin", "diary-7.txt"]);
  await page.getByLabel("Search files").fill("DIARY 5.txt");
  assert.deepEqual(await fileNames(page), ["diary-5.txt"]);
  await page.getByLabel("Search sites").fill("load_table");
  assert.equal((await names(page, "sites")).length, 3);
});

withPage("the flame graph shows bytes, zooms, and chooses sites", async (page) => {
  await page.locator("#call-paths").getByRole("button", { name: "Bytes" }).click();
  const frame = (name) => page.locator(".flame button", { hasText: name });
  assert.match(await frame("load_table").getAttribute("title"), /^384 MiB \(97%\)/);
  await frame(/^work$/).click();
  assert.equal(await frame("make_table").count(), 0);
  await frame("load_table").click();
  assert.deepEqual(await fileNames(page), ["table.bin"]);
});

withPage("the heat map zooms by dragging, down to finer cells", async (page) => {
  const legend = () => page.locator("#timeline .note").innerText();
  const cellWidth = async () => (await legend()).match(/A cell sums [^.]*(\.\d+)? \S+/)[0];
  const [whole, wide] = [await picture(page, "timeline"), await cellWidth()];
  await page.locator("#timeline canvas").dragTo(page.locator("#timeline canvas"), {
    sourcePosition: { x: 300, y: 50 },
    targetPosition: { x: 500, y: 52 },
  });
  assert.notEqual(await picture(page, "timeline"), whole);
  assert.notEqual(await cellWidth(), wide);
  await page.locator("#timeline").getByLabel("Show all").click();
  assert.equal(await cellWidth(), wide);
});

withPage("the keyboard alone reaches and works every view", async (page) => {
  const tabTo = async (selector) => {
    for (let presses = 0; presses < 80; presses++) {
      await page.keyboard.press("Tab");
      if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
    }
    assert.fail(`Tab never reached ${selector}`);
  };
  await tabTo(".flame button");
  await page.keyboard.press("ArrowDown");
  assert.equal(await focused(page), "main");
  await tabTo("#timeline canvas");
  await page.keyboard.press("ArrowDown");
  assert.match(await page.locator("#timeline .readout").innerText(), /^pid \d+, at 0 ns: /);
  const before = await picture(page, "timeline");
  await page.keyboard.press("+");
  assert.notEqual(await picture(page, "timeline"), before);
  await tabTo("#offsets canvas");
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator("#offsets .readout").innerText(), /^(Wrote|Read) .* workers\.c:\d+$/);
  await tabTo("#sites tbody button");
  const site = await focused(page);
  await page.keyboard.press("Enter");
  assert.equal(await page.locator("#choice").innerText(), `✕ Only ${site}`);
  assert.equal(await focused(page), site);
});

withPage("it follows the system into the dark, and can be switched back", async (page) => {
  const isDark = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 64);
  assert.ok(await isDark());
  const dark = await picture(page, "timeline");
  await page.getByRole("button", { name: "Light" }).click();
  assert.ok(!(await isDark()));
  assert.notEqual(await picture(page, "timeline"), dark);
}, { colorScheme: "dark" });

withPage("nothing sticks out of a narrow screen", async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
}, { viewport: { width: 400, height: 800 } });
