// The page's state lives in its address, so a link, a reload and Back all restore it.

import { button, element } from "./dom.js";

let addressed = new URLSearchParams(location.hash.slice(1));

/** @type {{keys: string[], draw: () => void}[]} */
const followers = [];

/** @param {string} key */
export const setting = (key) => addressed.get(key);

/**
 * Draws a view now, and again whenever one of these keys changes.
 * @param {string[]} keys
 * @param {() => void} draw
 */
export function follow(keys, draw) {
  followers.push({ keys, draw });
  draw();
}

function readAddress() {
  const before = addressed;
  addressed = new URLSearchParams(location.hash.slice(1));
  for (const { keys, draw } of followers) {
    if (keys.some((key) => before.get(key) !== addressed.get(key))) draw();
  }
}

addEventListener("hashchange", readAddress);

/**
 * @param {Record<string, string | null>} changes `null` takes a key out.
 * @param {boolean} isStep Whether Back undoes it. A key that is held down would fill the history.
 */
export function navigate(changes, isStep = true) {
  const next = new URLSearchParams(addressed);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) next.delete(key);
    else next.set(key, value);
  }
  if (String(next) === String(addressed)) return;
  const hash = `#${String(next).replace(/%2F|%3A|%2C/g, decodeURIComponent)}`;
  history[isStep ? "pushState" : "replaceState"](null, "", hash);
  readAddress();
}

/**
 * Narrows the page, or with `null` widens it. Views that were zoomed for another selection start afresh.
 * @param {string | null} only
 * @param {boolean} isStep
 */
export const select = (only, isStep = true) => navigate({ only, frame: null, plot: null, offsets: null }, isStep);

/** Selecting what is selected widens the page again. @param {string} only */
export const toggleSelection = (only) => select(setting("only") === only ? null : only);

/**
 * Buttons of which one is pressed, by default the first.
 * @param {string} key
 * @param {string} name
 * @param {string[]} labels
 * @returns {[HTMLElement, () => number]} The buttons, and a function that says which.
 */
export function toggle(key, name, labels) {
  const values = labels.map((label) => label.toLowerCase().replaceAll(" ", "-"));
  const pressed = () => Math.max(0, values.indexOf(setting(key) ?? ""));
  const buttons = labels.map((label, index) => button(label, () => navigate({ [key]: index > 0 ? values[index] : null })));
  follow([key], () => buttons.forEach((each, index) => each.setAttribute("aria-pressed", String(index === pressed()))));
  return [element("div", { role: "group", "aria-label": name }, ...buttons), pressed];
}

/**
 * What the address calls each of some members: its name, so that a link outlives the page, and a
 * number where names are alike.
 * @param {string} kind
 * @param {string[]} names
 */
export function addresses(kind, names) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  return names.map((name) => {
    const earlier = uses.get(name) ?? 0;
    uses.set(name, earlier + 1);
    return `${kind}:${name}${earlier > 0 ? `~${earlier}` : ""}`;
  });
}
