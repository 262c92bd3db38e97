// What is said of a run first: its errors, its verdict, and where its time went.

import { pageFilter } from "./command.js";
import { element, note, swatch } from "./dom.js";
import { duration, share } from "./format.js";

/**
 * @typedef {(number | null)[]} Split Nanoseconds, in the order of the causes.
 * @typedef {object} Run
 * @property {string} course
 * @property {string[]} sentences
 * @property {Split} split
 * @typedef {object} Opening
 * @property {string} title
 * @property {string | null} state
 * @property {string[]} failures
 * @property {string[]} verdict
 * @property {[key: string, name: string][]} causes
 * @property {Run[]} runs
 * @property {string[]} facts
 */

/** @type {Record<string, string>} */
const STATE_NAMES = { errors: "Errors", findings: "Findings", io_bound: "I/O-bound", unknown: "Unknown", healthy: "Healthy" };

/** @param {Split} split */
export const splitNs = (split) => split.reduce((/** @type {number} */ sum, ns) => sum + (ns ?? 0), 0);

/**
 * A bar of some time by cause, and its legend.
 * @param {Opening["causes"]} causes
 * @param {Split} split
 * @param {number} longestNs What the full width stands for.
 */
export function splitBar(causes, split, longestNs) {
  const parts = split.flatMap((ns, index) => {
    if (!ns) return [];
    const [key, name] = causes[index];
    const words = `${name} ${duration(ns)} (${share(ns / splitNs(split))})`;
    const bar = element("span", { class: key, title: words, "data-cause": key, "data-value": String(ns) });
    bar.style.width = `${(ns / longestNs) * 100}%`;
    return { bar, words, entry: ns * 200 >= splitNs(split) && element("span", {}, swatch(key), words) };
  });
  return parts.length === 0 ? [] : [
    element("div", { class: "split", role: "img", "aria-label": parts.map((part) => part.words).join(", ") }, ...parts.map((part) => part.bar)),
    element("p", { class: "note legend" }, ...parts.map((part) => part.entry)),
  ];
}

/**
 * @param {Opening} opening
 * @param {number} longestNs
 */
export function verdictCard({ state, failures, verdict, causes, runs, facts }, longestNs = Math.max(...runs.map((run) => splitNs(run.split)))) {
  const name = STATE_NAMES[state ?? ""] ?? "";
  // The badge says what the sentence would begin with.
  const [first = "", ...others] = [...failures, ...verdict].map((it) => it.replace(`${name}: `, "").replace(/^[a-z](?=[a-z ])/, (letter) => letter.toUpperCase()));
  const sentence = (/** @type {string} */ words, /** @type {number} */ index) => element("p", { class: index + 1 < failures.length ? "alert" : "" }, words);
  return element(
    "div",
    { class: `verdict ${state}` },
    element("p", { class: "lead" }, element("span", { class: "badge" }, name), " ", first),
    ...others.map(sentence),
    ...runs.flatMap((run) => [
      ...splitBar(causes, run.split, longestNs),
      ...run.sentences.map((words) => note(words)),
      note(run.course),
    ]),
    ...facts.map((fact) => note(fact)),
  );
}

export const filterNotice = () => pageFilter !== "" && element("p", { class: "filter" }, "Only the calls that pass ", element("code", {}, pageFilter), " are on this page.");
