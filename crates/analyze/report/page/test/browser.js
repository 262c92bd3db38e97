// Opens a page in the browser that `WAKELINE_BROWSER` names, and fails on any error or request.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

/** A test reaches no network, so neither browser may look for updates, lists or its maker. */
const QUIET_FLAGS = ["--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const QUIET_PREFERENCES = {
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "browser.region.network.url": "",
  "browser.safebrowsing.update.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.update.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
};

/** Each with the names that its program may have. Firefox is the system's own, driven by WebDriver BiDi. */
const BROWSERS = {
  chromium: [chromium, ["chromium"], { args: ["--disable-gpu", ...QUIET_FLAGS] }],
  firefox: [firefox, ["firefox-esr", "firefox"], {
    channel: "moz-firefox",
    firefoxUserPrefs: QUIET_PREFERENCES,
    // A released Firefox ignores the preference for its settings server without this.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
  }],
};

export function launch() {
  const name = process.env.WAKELINE_BROWSER ?? "chromium";
  const [kind, programs, options] = BROWSERS[name];
  const candidates = programs.flatMap((program) => process.env.PATH.split(delimiter).map((folder) => join(folder, program)));
  const variable = `WAKELINE_${name.toUpperCase()}`;
  const executablePath = process.env[variable] ?? candidates.find(existsSync);
  assert.ok(executablePath, `${name} is not on PATH; install it, or name it in ${variable}`);
  return kind.launch({ executablePath, ...options });
}

/** Waits until what has changed is drawn, and gives the page's time in milliseconds. */
export const nextFrame = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));

/** `place` is a file, perhaps with `#` and a selection. */
export async function visit(browser, place, use, options = {}) {
  const [file, hash] = place.split("#");
  const url = pathToFileURL(file).href;
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const troubles = [];
  page.on("console", (message) => troubles.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => troubles.push(`error: ${error.message} ${error.stack}`));
  page.on("request", (request) => request.url().startsWith(url) || request.url() === "data:," || troubles.push(`request: ${request.url()}`));
  try {
    await page.goto(hash ? `${url}#${hash}` : url);
    const openedMs = await nextFrame(page);
    assert.deepEqual(troubles, []);
    assert.equal(await page.locator("#gaps").count(), 1);
    const result = await use(page, openedMs);
    assert.deepEqual(troubles, []);
    return result;
  } finally {
    await page.close();
  }
}
