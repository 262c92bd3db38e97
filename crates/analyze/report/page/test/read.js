// `node read.js PAGE…` presses a button of each kind on each page, and prints what the pages showed
// at first, as a JSON list of objects from a part's id to its text.

import assert from "node:assert/strict";
import { launch, visit } from "./browser.js";

async function read(page) {
  const texts = await page.$$eval("main > *", (parts) => Object.fromEntries(parts.map((part) => [part.id || part.localName, part.innerText])));
  // Scrolling counts on a table's rows being as high as it says.
  const misfits = await page.$$eval("tr.row", (rows) => rows.filter((row) => `${row.offsetHeight}px` !== row.closest("table").style.getPropertyValue("--row")).map((row) => row.textContent));
  assert.deepEqual(misfits, []);
  assert.ok(await page.$$eval("header .status", (lines) => lines.every((line) => line.scrollHeight <= line.clientHeight)), "the command is clipped");
  await page.$$eval("section", (sections) => {
    for (const section of sections) {
      for (const kind of [".bar button", "th button", "h3 button", "td button", ".flame .site"]) section.querySelector(kind)?.click();
      section.querySelector("canvas")?.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
    }
  });
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
  return texts;
}

const browser = await launch();
try {
  const pages = [];
  for (const file of process.argv.slice(2)) pages.push(await visit(browser, file, read));
  console.log(JSON.stringify(pages));
} finally {
  await browser.close();
}
