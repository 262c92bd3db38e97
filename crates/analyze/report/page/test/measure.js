// For the benchmark: `node measure.js PAGE ROUNDS` opens a page that often, and makes a choice of each
// kind. It prints the milliseconds until each is drawn, as a JSON list of objects.

import { launch, visit } from "./browser.js";

/** Runs in the page, so that the driver's own delay is left out. */
async function choose(selector) {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const target = selector.startsWith("#time:") ? null : document.querySelector(selector);
  target?.scrollIntoView();
  await drawn();
  const [start, before] = [performance.now(), document.querySelector("#choice").textContent];
  if (target) target.click();
  else {
    history.pushState(null, "", `#only=${selector.slice(1)}`);
    dispatchEvent(new Event("hashchange"));
  }
  await drawn();
  if (document.querySelector("#choice").textContent === before) throw new Error(`${selector} chose nothing`);
  return performance.now() - start;
}

const CHOICES = { site: "#sites .pick", file: "#files .pick", rank: "#ranks .pick", stretch: "#time:1000000-8000000", all: "#choice button" };

const [file, rounds] = process.argv.slice(2);
const browser = await launch();
const results = [];
try {
  while (results.length < Number(rounds)) {
    results.push(await visit(browser, file, async (page, open) => {
      const result = { open };
      for (const [name, selector] of Object.entries(CHOICES)) result[name] = await page.evaluate(choose, selector);
      return result;
    }));
  }
} finally {
  await browser.close();
}
console.log(JSON.stringify(results));
