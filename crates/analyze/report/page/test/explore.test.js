// Uses the page of examples/workers.c as a reader would. `PAGE` names it, `MANY` the page of a log
// with many ranks and long paths, and `DIFF` that of the example before and after a fix.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch, nextFrame, visit } from "./browser.js";

const browser = await launch();
after(() => browser.close());

const on = (variable) => (name, use, options) => test(name, () => visit(browser, process.env[variable], use, options));
const [withPage, withMany, withDiff] = ["PAGE", "MANY", "DIFF"].map(on);
const names = (page, section) => page.locator(`#${section} td:first-child .tail`).allTextContents();
const fileNames = async (page) => (await names(page, "files")).map((path) => path.split("/").at(-1));
const picture = (page, section) => page.locator(`#${section} canvas`).last().evaluate((canvas) => canvas.toDataURL());
const row = (page, section, words) => page.locator(`#${section} tr.row`, { hasText: words });
const frame = (page, name) => page.locator(".flame button", { hasText: name });
const chosen = (page) => page.locator("#choice .chip").allTextContents();
const total = async (page, key) => Number(await page.locator(`[data-total=${key}]`).getAttribute("data-value"));
const until = (page, hash) => page.waitForFunction((it) => location.hash === it, hash).then(() => nextFrame(page));

async function drag(page, target, from, to, down = 12) {
  await target.scrollIntoViewIfNeeded();
  const { x, y } = await target.boundingBox();
  await page.mouse.move(x + from, y + down);
  await page.mouse.down();
  await page.mouse.move(x + to, y + down, { steps: 3 });
  await page.mouse.up();
}

withPage("a finding quotes its line, and narrows the page to it", async (page) => {
  const finding = page.locator(".finding", { hasText: "Small reads or writes" });
  assert.match(await finding.locator("pre").innerText(), /pwrite\(file/);
  await finding.locator("summary").click();
  await finding.locator("li").first().waitFor();
  assert.match(await finding.locator("details").innerText(), /in save_checkpoint[^]*in main/);
  await finding.locator("h3 button").first().click();
  assert.deepEqual(await fileNames(page), ["checkpoint.bin"]);
  assert.equal(await page.locator(".finding:not(.elsewhere)").count(), 1);
});

withMany("a finding about 12 files says so, and narrows to all of them", async (page) => {
  const finding = page.locator(".finding", { has: page.locator("h3 button", { hasText: /^12 files$/ }) }).first();
  await finding.locator("summary").click();
  await finding.locator("li").first().waitFor();
  assert.equal(await finding.locator("li", { hasText: "part.h5" }).count(), 12);
  await finding.getByRole("button", { name: "12 files" }).click();
  assert.equal(new Set(await names(page, "files")).size, 12);
});

withPage("choosing a site narrows every other view and the totals, and Escape undoes it", async (page) => {
  const whole = await picture(page, "timeline");
  await row(page, "sites", "read(table").locator(".pick").click();
  assert.deepEqual(await fileNames(page), ["table.bin"]);
  assert.match(await page.locator(".tiles").innerText(), /Calls\s+6,192\s+Read\s+384 MiB/);
  assert.match(await page.locator("#sizes").innerText(), /≤ 16 B\s+48\s+≤ 64 B[^]*≤ 64 KiB\s+6,144\s+≤ 256/);
  assert.deepEqual(await page.locator("#offsets option").allTextContents(), ["table.bin"]);
  assert.match((await page.locator(".flame button").allTextContents()).join(" "), /^all: .* main work load_table \(workers\.c:\d+\) read/);
  assert.notEqual(await picture(page, "timeline"), whole);
  await page.keyboard.press("Escape");
  assert.equal((await fileNames(page)).length, 10);
  assert.equal(await picture(page, "timeline"), whole);
});

withPage("no choice moves a section", async (page) => {
  const tops = () => page.$$eval("main > *", (parts) => parts.map((part) => part.offsetTop));
  for (const width of [1280, 400]) {
    await page.setViewportSize({ width, height: 800 });
    await nextFrame(page);
    const before = await tops();
    for (const section of ["sites", "files", "io-by-process"]) {
      await page.locator(`#${section} .pick`).last().click();
      assert.deepEqual(await tops(), before, section);
    }
    await drag(page, page.locator("#timeline canvas").first(), 100, 200);
    assert.match((await chosen(page))[0], /Time/);
    assert.deepEqual(await tops(), before);
    await page.keyboard.press("Escape");
  }
});

withPage("the selection, zoom and theme survive a reload, and Back undoes each", async (page) => {
  const widths = () => page.$$eval(".flame button", (frames) => frames.map((it) => it.style.width));
  const state = async () => [await chosen(page), await picture(page, "timeline"), await page.locator("html").getAttribute("data-theme"), await widths()];
  const steps = [
    () => row(page, "files", "table.bin").locator(".pick").click(),
    () => page.locator("#timeline").getByLabel("Zoom in").click(),
    () => frame(page, /^work$/).click(),
    () => page.locator("#theme").click(),
  ];
  const earlier = [];
  for (const step of steps) {
    earlier.push([await page.evaluate(() => location.hash), await state()]);
    await step();
    await nextFrame(page);
    assert.notDeepEqual(await state(), earlier.at(-1)[1]);
  }
  const last = await state();
  await page.reload();
  await nextFrame(page);
  assert.deepEqual(await state(), last);
  for (const [hash, expected] of earlier.reverse()) {
    await page.evaluate(() => history.back());
    await until(page, hash);
    assert.deepEqual(await state(), expected);
  }
});

withPage("an address that names nothing shows the whole run", async (page) => {
  const calls = await total(page, "calls");
  for (const hash of ["#only=file:/nowhere", "#only=time:a-b&zoom=x,y&frame=1e9", "#only=finding:99&offsets=5-1", "#only=constructor:1&heat=%"]) {
    await page.evaluate((it) => (location.hash = it), hash);
    await until(page, hash);
    assert.deepEqual([await chosen(page), await total(page, "calls")], [[], calls]);
  }
});

withPage("a stretch has its own sites and colours, and zooms to finer cells", async (page) => {
  const legend = page.locator("#timeline [data-cell]");
  const scale = async () => [Number(await legend.getAttribute("data-value")), Number(await legend.getAttribute("data-cell"))];
  await page.locator("#timeline").getByRole("button", { name: "Bytes" }).click();
  const [calls, [peak, cellNs]] = [await total(page, "calls"), await scale()];
  // The run ends with a checkpoint and a diary, long after the last large read began.
  await drag(page, page.locator("#timeline canvas").last(), 990, 1060);
  assert.ok((await total(page, "calls")) < calls && (await scale())[0] < peak);
  assert.equal(await row(page, "sites", "make_table").count(), 0);
  assert.match(await page.locator(".leaders").innerText(), /workers\.c:\d+[^]*diary[^]*(pwrite|fdatasync|close)/);
  await page.locator("#timeline").getByLabel("Zoom in").click();
  assert.ok((await scale())[1] < cellNs);
  await page.locator("#timeline").getByLabel("Show all").click();
  assert.equal((await scale())[1], cellNs);
});

withPage("tables sort, and search by words and globs", async (page) => {
  await page.locator("#files th").getByRole("button", { name: "Read" }).click();
  assert.equal((await fileNames(page))[0], "table.bin");
  await page.locator("#files th").getByRole("button", { name: "File" }).click();
  assert.deepEqual((await fileNames(page)).slice(0, 2), ["checkpoint.bin", "diary-0.txt"]);
  for (const [query, found] of [["DIARY 5.txt", ["diary-5.txt"]], ["*.bin", ["checkpoint.bin", "table.bin"]], ["diary-[!0-5].*", ["diary-6.txt", "diary-7.txt"]], ["{t,x}abl?.bin", ["table.bin"]], ["*.bi", []], ["[z-a](", []]]) {
    await page.getByLabel("Search files").fill(query);
    assert.deepEqual(await fileNames(page), found, query);
  }
});

withMany("a long table scrolls to its end, and sorting returns to its top", async (page) => {
  const scroller = page.locator("#ranks .scroll");
  const first = (await names(page, "ranks"))[0];
  await scroller.evaluate((it) => (it.scrollTop = it.scrollHeight));
  await page.waitForFunction(() => document.querySelector("#ranks tbody").lastChild.className === "row");
  assert.ok(!(await names(page, "ranks")).includes(first));
  await page.locator("#ranks th").getByRole("button", { name: "Rank" }).click();
  assert.deepEqual([await scroller.evaluate((it) => it.scrollTop), (await names(page, "ranks")).slice(0, 3)], [0, ["pid 160", "rank 0", "rank 1"]]);
});

withMany("a long path shows its end, and can be marked by dragging or three clicks", async (page) => {
  const path = page.locator("#files td:first-child .tail").first();
  const isEndInView = (name) => {
    const [box, whole] = [name.getBoundingClientRect(), name.firstChild.getBoundingClientRect()];
    return whole.left < box.left && Math.abs(whole.right - box.right) < 2;
  };
  assert.ok(await path.evaluate(isEndInView));
  const [marked, text] = [() => page.evaluate(() => String(getSelection()).trim()), await path.textContent()];
  await drag(page, path, 40, 120, 8);
  assert.ok((await marked()).length > 5 && text.includes(await marked()));
  assert.deepEqual(await chosen(page), []);
  // Firefox's driver sends three single clicks.
  if (browser.browserType().name() === "firefox") return;
  await path.click({ clickCount: 3 });
  assert.equal(await marked(), text);
});

withPage("a finding's path can be marked too", async (page) => {
  const path = page.locator(".finding h3 button", { hasText: "checkpoint.bin" }).first();
  await drag(page, path, 10, 120, 8);
  const marked = await page.evaluate(() => String(getSelection()));
  assert.ok(marked.length > 5 && (await path.textContent()).includes(marked));
  assert.deepEqual(await chosen(page), []);
});

withMany("the offsets open on a file with a pattern, among a few whose labels differ", async (page) => {
  const labels = await page.locator("#offsets option:enabled").allTextContents();
  assert.deepEqual([labels.length, new Set(labels).size], [30, 30]);
  assert.match(await page.locator("#offsets .note").first().innerText(), /All [\d,]{2,} transfers/);
});

withPage("the flame graph shows bytes, zooms, chooses sites, and leads out by its root", async (page) => {
  await page.locator("#call-paths").getByRole("button", { name: "Bytes" }).click();
  assert.match(await frame(page, "load_table").getAttribute("title"), /^384 MiB \(97%\)/);
  await frame(page, /^work$/).click();
  assert.equal(await frame(page, "make_table").count(), 0);
  await frame(page, "load_table").click();
  assert.deepEqual(await fileNames(page), ["table.bin"]);
  assert.equal(await page.locator("#call-paths .scroll button", { hasText: /^all/ }).count(), 0);
  await frame(page, /^all/).click();
  assert.deepEqual([await chosen(page), await frame(page, "make_table").count()], [[], 1]);
});

withPage("the keyboard alone reaches and works every view", async (page) => {
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  const tabTo = async (selector) => {
    for (let presses = 0; presses < 80; presses++) {
      await page.keyboard.press("Tab");
      if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
    }
    assert.fail(`Tab never reached ${selector}`);
  };
  await tabTo("#timeline canvas[aria-label^=Heat]");
  await page.keyboard.press("ArrowDown");
  assert.match(await page.locator("#timeline .readout").innerText(), /^pid \d+, at 0 ns: /);
  await page.keyboard.press("Shift+ArrowRight");
  assert.match((await chosen(page))[0], /Time0ns to/);
  await page.keyboard.press("Enter");
  assert.match((await chosen(page))[0], /pid \d+/);
  await tabTo(".flame button");
  await page.keyboard.press("ArrowDown");
  assert.match(await focused(), / main /);
  // The sites are those of one process, and change their places when one is chosen.
  await tabTo("#sites .pick");
  for (let presses = 0; presses < 4; presses++) await page.keyboard.press("ArrowDown");
  const site = await focused();
  await page.keyboard.press("Enter");
  assert.deepEqual([await chosen(page), await focused()], [[`✕Site${site.split(" ")[1]}`], site]);
  await page.keyboard.press("Escape");
  await tabTo("#offsets canvas");
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator("#offsets .readout").innerText(), /^(Wrote|Read) .* workers\.c:\d+$/);
});

withPage("its button switches between light and dark", async (page) => {
  const isDark = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 64);
  assert.equal(await isDark(), await page.evaluate(() => matchMedia("(prefers-color-scheme: dark)").matches));
  const before = await isDark();
  await page.locator("#theme").click();
  assert.equal(await isDark(), !before);
}, { colorScheme: "dark" });

for (const variable of ["PAGE", "MANY", "DIFF"]) {
  on(variable)(`on a narrow screen nothing of ${variable} sticks out, and the links keep their room`, async (page) => {
    await page.locator("#files .pick").first().click();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 400));
    assert.ok((await page.locator("#links").boundingBox()).width > 340);
  }, { viewport: { width: 400, height: 800 } });
}

withDiff("a comparison has the numbers of diff --json, in its tables and its flame graph", async (page) => {
  const diff = JSON.parse(readFileSync(process.env.DIFF.replace(/html$/, "json")));
  const pair = async (target) => (await target.getAttribute("data-value")).split(" ").map(Number);
  const calls = ({ before, after }) => [before?.calls ?? 0, after?.calls ?? 0];
  await page.locator("#call-paths").getByRole("button", { name: "Calls", exact: true }).click();
  const expect = async (change) => {
    assert.deepEqual([await pair(page.locator("[data-total=Calls]")), await pair(frame(page, /^all/))], [calls(change), calls(change)]);
    const [before, after] = await pair(page.locator("[data-total='I/O time']"));
    assert.equal(before > 0 ? (((after - before) * 100) / before).toFixed(6) : undefined, change.seconds_percent?.toFixed(6));
  };
  await expect(diff);
  assert.deepEqual(await pair(page.locator("[data-total=Elapsed]")), [diff.before.run.duration_ns, diff.after.run.duration_ns]);
  assert.match(await page.locator("#findings-gone").innerText(), /Small reads or writes/);
  // The fix moved the line, and it is still one frame.
  assert.deepEqual(await pair(frame(page, "save_checkpoint")), [393_216, 48]);
  assert.match(await frame(page, "save_checkpoint").getAttribute("style"), /--fell/);
  for (const kind of ["sites", "files"]) {
    for (const [index, change] of diff[kind].slice(0, 4).entries()) {
      const found = page.locator(`#${kind} tr.row`).nth(index);
      assert.equal(await found.locator(`.state.${change.verdict}`).count(), 1);
      await found.locator(".pick").click();
      await expect(change);
    }
  }
});
