// The one site or file that all views are narrowed to.

import { data, fileName, siteName, unpackCost } from "./data.js";
import { button, byId, fill } from "./dom.js";

/** @type {{site: number | null, file: number | null}} */
export const choice = { site: null, file: null };

/** @type {(() => void)[]} */
const views = [];

/**
 * Draws a view now, and again whenever the choice changes.
 * @param {() => void} draw
 */
export function follow(draw) {
  views.push(draw);
  draw();
}

/**
 * Choosing what is chosen already shows everything again.
 * @param {"site" | "file"} kind
 * @param {number | null} position
 */
export function choose(kind, position) {
  const next = choice[kind] === position ? null : position;
  choice.site = choice.file = null;
  choice[kind] = next;
  const name = next !== null && (kind === "site" ? siteName(next) : fileName(next));
  const attributes = { title: `${name}\nShow everything again (Esc)` };
  fill(byId("choice"), name !== false && button(`✕ Only ${name}`, () => choose("site", null), attributes));
  views.forEach((draw) => draw());
}

export function chosenFacet() {
  if (choice.site !== null) return data.sites[choice.site][6];
  return choice.file !== null ? data.files[choice.file][2] : data.all;
}

export function chosenCost() {
  if (choice.site !== null) return unpackCost(data.sites[choice.site][5]);
  return unpackCost(choice.file !== null ? data.files[choice.file][1] : data.cost);
}
