// `node numbers.js PAGE…` makes selections of every kind on each page, runs the command that the page
// then gives, with `--json`, and holds the page's numbers against that report. It prints how many
// numbers it compared, by page and kind of selection, as JSON. `wakeline` must be on PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { basename, dirname } from "node:path";
import { launch, visit } from "./browser.js";

/** Runs in the page. A table's row has its name, its address, and each cell by its heading. */
function shown() {
  const valueOf = (cell) => (cell.dataset.value === undefined ? cell.textContent : Number(cell.dataset.value));
  const table = (section) => {
    const headings = [...section.querySelectorAll("thead th")].map((heading) => heading.textContent);
    const rows = [...section.querySelectorAll("tr.row")].map((row) => ({
      name: (row.querySelector(".tail") ?? row.cells[0]).textContent,
      detail: row.querySelector(".detail")?.textContent ?? "",
      below: row.querySelector(".line.faint")?.textContent,
      address: row.dataset.address,
      ...Object.fromEntries([...row.cells].map((cell, index) => [headings[index], valueOf(cell)])),
    }));
    // Only the first rows of a long table are in the document.
    const isWhole = section.querySelector("tr[aria-hidden]") === null && !/In no row|that lead by|lacks/.test(section.lastChild.textContent);
    return [section.id, { rows, isWhole }];
  };
  const sizes = [...document.querySelectorAll(".sizes td[data-value]")].map(valueOf);
  return {
    command: document.querySelector("header .command")?.textContent,
    totals: Object.fromEntries([...document.querySelectorAll("[data-total]")].map((it) => [it.dataset.total, valueOf(it)])),
    split: Object.fromEntries([...document.querySelectorAll("header [data-cause]")].map((it) => [it.dataset.cause, valueOf(it)])),
    flame: document.querySelector(".flame.root button")?.dataset.value.split(" ").map(Number)[0],
    sizes: [0, 1].map((side) => sizes.reduce((sum, calls, index) => sum + (index % 2 === side ? calls : 0), 0)),
    tables: Object.fromEntries([...document.querySelectorAll("section:has(thead)")].map(table)),
  };
}

const sampledNs = (row) => 1e9 * ((row.page_fault_seconds ?? 0) + (row.library_seconds ?? 0));
const costOf = (row) => ({
  time: 1e9 * (row.seconds ?? 0) + sampledNs(row),
  calls: row.calls,
  failed: row.failed,
  read: row.bytes_read,
  written: row.bytes_written,
  mpiio: row.mpiio_bytes_read + row.mpiio_bytes_written,
});
const HEADINGS = { time: "Time", calls: "Calls", failed: "Failed", read: "Read", written: "Written", mpiio: "MPI-IO" };

const place = (site) => (site.line === null ? `${site.module}+0x${site.address.toString(16)}` : `${site.file}:${site.line}`);

/** By a table's id: the kind of its members, the report's rows, and the key of a row of each. */
const TABLES = {
  sites: ["site", (it) => it.sites, (it) => `${place(it)} ${it.function ?? ""}`, (row) => `${row.address.slice(5).replace(/~\d+$/, "")} ${row.detail}`],
  files: ["file", (it) => it.files, (it) => it.path, (row) => row.name],
  ranks: ["lane", (it) => it.ranks, (it) => `rank ${it.rank}`, (row) => row.name],
  "io-by-process": ["lane", (it) => it.processes, (it) => `pid ${it.pid}`, (row) => row.name],
  objects: ["object", (it) => it.objects, (it) => `${it.path} ${it.name} ${it.layer}`, (row) => `${row.below} ${row.name} ${row.Layer}`],
  "io-by-span": ["span", (it) => [...it.spans, { ...it.without_span, name: "(outside all spans)" }], (it) => it.name, (row) => row.name],
  layers: ["layer", (it) => it.layers, (it) => it.layer, (row) => row.name],
};

/** Gives how many numbers it compared. */
function compare(page, report, kind) {
  let compared = 0;
  // Samples are rounded to nanoseconds one by one.
  const slack = 2 + (sampledNs(report.totals) > 0 ? 2000 : 0);
  const same = (found, expected, what, isTime = false) => {
    compared += 1;
    assert.ok(Math.abs(found - expected) <= (isTime ? slack + expected * 1e-12 : 0), `${what} is ${found}, and ${expected} in ${page.command}`);
  };
  const totals = costOf(report.totals);
  const { mean, ...sums } = page.totals;
  for (const [key, found] of Object.entries(sums)) same(found, totals[key], `the total of ${key}`, key === "time");
  const launchers = report.processes.filter((it) => it.rank === null);
  if (mean !== undefined && (sampledNs(report.totals) === 0 || launchers.every((it) => it.library_seconds !== null))) {
    same(mean, launchers.reduce((left, it) => left - costOf(it).time, totals.time) / report.runs[0].ranks, "a rank's mean time", true);
  }
  if (page.flame !== undefined) assert.ok(Math.abs(page.flame - totals.time) <= slack + totals.time * 1e-4, `the flame graph has ${page.flame} of ${totals.time} in ${page.command}`);
  if (report.errors !== null && report.totals.unfinished === 0 && page.tables.sites) {
    ["reads", "writes"].forEach((key, side) => same(page.sizes[side], report.totals[key], `the sum of the sizes of ${key}`));
  }
  for (const [id, [own, rowsOf, keyOf, keyOfShown]] of Object.entries(TABLES)) {
    // The table of the selection's own kind lists the other choices. A report divides no samples by both file and process.
    if (!page.tables[id] || own === kind) continue;
    const expected = new Map(rowsOf(report).map((row) => [keyOf(row), row]));
    // A report's ranks leave out their launcher.
    for (const row of page.tables[id].rows.filter((it) => id !== "ranks" || it.name.startsWith("rank"))) {
      const match = expected.get(keyOfShown(row)) ?? { calls: 0, bytes_read: 0, bytes_written: 0 };
      expected.delete(keyOfShown(row));
      const cost = costOf(match);
      if (match.library_seconds === null) cost.time += row["Faults, libraries"] ?? 0;
      for (const [key, heading] of Object.entries(HEADINGS)) {
        if (heading in row && Number.isFinite(cost[key])) same(row[heading], cost[key], `${heading} of ${row.name} in ${id}`, key === "time");
      }
      if (row["To median"] && id === "ranks") same(row["To median"], match.ratio_to_median, `the ratio of ${row.name}`);
      if (row["Main call"] && match.seconds > 0) assert.equal(row["Main call"], match.call, `the main call of ${row.name} in ${page.command}`);
    }
    const missing = [...expected].filter(([, row]) => row.calls > 0).map(([key]) => key);
    if (page.tables[id].isWhole) assert.deepEqual(missing, [], `${id} under ${page.command}`);
  }
  for (const row of page.tables.calls?.rows ?? []) {
    const named = (rows, key) => rows.filter((it) => it[key] === row.name && it.layer === row.Layer);
    const matches = page.tables.sites ? named(report.calls, "call") : named(report.operations, "op");
    if (matches.length > 0) same(row.Calls, matches.reduce((sum, call) => sum + call.calls, 0), `the calls of ${row.name}`);
  }
  return compared;
}

async function check(page, file) {
  const report = (command) => JSON.parse(execFileSync("bash", ["-c", `${command} --json`], { cwd: dirname(file), maxBuffer: 1 << 30, stdio: ["ignore", "pipe", "pipe"] }));
  const counts = {};
  const checkSelection = async (kind) => {
    const found = await page.evaluate(shown);
    assert.ok(found.command, `no ${kind} was selected`);
    counts[kind] = (counts[kind] ?? 0) + compare(found, report(found.command), kind);
    await page.keyboard.press("Escape");
  };

  const whole = await page.evaluate(shown);
  const all = report(`wakeline report ${basename(file, ".html")}`);
  counts.all = compare(whole, all, "all");
  for (const [cause, seconds] of Object.entries(all.runs[0].time ?? {})) assert.ok(Math.abs((whole.split[cause] ?? 0) - 1e9 * seconds) < 2, cause);
  assert.equal(await page.locator(`.verdict.${all.runs[0].verdict.state}`).count(), 1);

  for (const [id, [kind]] of Object.entries(TABLES)) {
    // A file's filter also keeps the renames to it.
    const isPlain = (row) => kind !== "file" || (row.Written > 0 || row.Read > 0);
    const rows = (whole.tables[id]?.rows ?? []).map((row, index) => ({ ...row, index })).filter((row) => row.address && isPlain(row));
    for (const row of new Set([rows[0], rows[rows.length >> 1], rows.at(-1)].filter(Boolean))) {
      await page.evaluate(([section, index]) => document.querySelectorAll(`#${section} .pick`)[index].click(), [id, row.index]);
      await checkSelection(kind);
    }
  }
  if (await page.locator(".finding h3 button", { hasText: /^\d+ files$/ }).count()) {
    await page.locator(".finding h3 button", { hasText: /^\d+ files$/ }).first().click();
    await checkSelection("finding");
  }
  const canvas = page.locator("#timeline canvas").last();
  for (const [from, to] of (await canvas.count()) ? [[60, 500], [400, 650], [600, 1075]] : []) {
    await canvas.scrollIntoViewIfNeeded();
    const { x, y } = await canvas.boundingBox();
    await page.mouse.move(x + from, y + 15);
    await page.mouse.down();
    await page.mouse.move(x + to, y + 15);
    await page.mouse.up();
    await checkSelection("time");
  }
  return counts;
}

const browser = await launch();
try {
  const pages = [];
  for (const file of process.argv.slice(2)) pages.push(await visit(browser, file, (page) => check(page, file)));
  console.log(JSON.stringify(pages));
} finally {
  await browser.close();
}
