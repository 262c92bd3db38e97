// Opens a page in Chromium, and fails on any console message, error or request.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch() {
  const candidates = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.WAKELINE_CHROMIUM ?? candidates.find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH; install it, or name it in WAKELINE_CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

export async function visit(browser, file, use, options = {}) {
  const url = pathToFileURL(file).href;
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
  const troubles = [];
  page.on("console", (message) => troubles.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => troubles.push(`error: ${error.stack}`));
  page.on("request", (request) => request.url() === url || troubles.push(`request: ${request.url()}`));
  try {
    await page.goto(url);
    assert.deepEqual(troubles, []);
    await page.waitForSelector("#gaps");
    const result = await use(page);
    assert.deepEqual(troubles, []);
    return result;
  } finally {
    await page.close();
  }
}
