// The commands that have what the page lacks.

import { element } from "./dom.js";
import { embedded, text } from "./unpack.js";

/** @typedef {[flag: string, word: string][]} Words An input has no flag. */

/** Those that the page was made with. @type {Words} */
const pageWords = embedded.words.map((/** @type {[string, number]} */ [flag, word]) => [flag, text(word)]);

/** @param {Words} words */
const spelled = (words) => words.map(([flag, word]) => `${flag} ${word}`.trim()).join(" ");

export const pageFilter = spelled(pageWords.filter(([flag]) => flag !== "" && !flag.endsWith("mine")));

/**
 * A name, which the page has with escapes and perhaps shortened, as a glob for a shell.
 * @param {string} name
 */
export function shellWord(name) {
  const glob = name.replace("…", "*");
  if (/^[\w+=.,:/@%-]+$/.test(glob)) return glob;
  if (!glob.includes("\\")) return `'${glob.replaceAll("'", "'\\''")}'`;
  const escapes = glob.replace(/\\u\{(\w+)\}|\\.|'/g, (found, code) => (code ? `\\U${code.padStart(8, "0")}` : found.replace("'", "\\'")));
  return `$'${escapes}'`;
}

/**
 * @param {string} verb
 * @param {Words} words They replace the page's own words of the same flags, which they narrow.
 * @param {string} ending
 */
export function command(verb, words, ending = "") {
  const kept = pageWords.filter(([flag]) => !words.some(([other]) => other === flag));
  const all = [...kept, ...words].sort(([a], [b]) => Number(a !== "") - Number(b !== ""));
  // A line would otherwise break at a flag's hyphens.
  const parts = `wakeline ${verb} ${spelled(all)} ${ending}`.trim().split(/( --\w+)/);
  return element("code", { class: "command" }, ...parts.flatMap((part, index) => (index % 2 ? [" ", element("span", {}, part.trim())] : part)));
}
