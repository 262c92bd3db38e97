// One finding: what to change, and where.

import { toggleSelection } from "./address.js";
import { button, element, marksText, tail } from "./dom.js";
import { count, duration } from "./format.js";
import { text } from "./unpack.js";

/**
 * @typedef {object} Finding
 * @property {string} title
 * @property {number} ns
 * @property {number | null} place
 * @property {number | null} source
 * @property {number | null} site
 * @property {number | null} object
 * @property {string | null} fileCount
 * @property {boolean} hasAllPaths
 * @property {[path: number, position: number | null][]} paths
 * @property {number} call
 * @property {number | null} log Its name, if there are several.
 * @property {string} evidence
 * @property {string} advice
 * @property {number[]} callPath
 */

/**
 * A name that selects, if it has an address.
 * @param {string} name
 * @param {string | null} address
 */
export function selector(name, address) {
  return address === null ? tail(name) : button(tail(name), (event) => marksText(event) || toggleSelection(address), { class: "link" });
}

/**
 * @param {Finding} finding
 * @param {string | null} siteAddress
 * @param {string | null} filesAddress
 * @param {string | null} objectAddress
 */
export function findingCard(finding, siteAddress, filesAddress, objectAddress = null) {
  const { place, source, object, fileCount, callPath, paths } = finding;
  const nameList = (/** @type {number[]} */ names) => element("ul", {}, ...names.map((name) => element("li", { class: "name" }, text(name))));
  const listed = finding.hasAllPaths ? "files" : `${count(paths.length)} of its files`;
  const files = fileCount === null ? [] : paths.map(([path]) => path);
  const more = [callPath.length > 0 && "Call path", files.length > 0 && listed].filter(Boolean).join(" and ");
  const details = element("details", {}, element("summary", {}, more.replace(/^f/, "F")));
  details.addEventListener("toggle", () => details.append(nameList(callPath), nameList(files)), { once: true });
  return element(
    "article",
    { class: "finding" },
    element("div", { class: "stake" }, duration(finding.ns), element("small", {}, "to save")),
    element(
      "div",
      {},
      element(
        "h3",
        {},
        finding.title,
        place !== null && selector(text(place), siteAddress),
        text(finding.call) !== "" && element("code", { class: "faint" }, text(finding.call)),
        object !== null && element("span", { class: "faint" }, "on"),
        object !== null && selector(text(object), objectAddress),
        paths.length > 0 && element("span", { class: "faint" }, object === null ? "on" : "in"),
        paths.length > 0 && selector(fileCount ?? text(paths[0][0]), filesAddress),
        finding.log !== null && element("span", { class: "faint" }, `(${text(finding.log)})`),
      ),
      source !== null && text(source) !== "" && element("pre", {}, text(source)),
      element("p", { class: "faint" }, finding.evidence),
      finding.advice !== "" && element("p", {}, element("b", {}, "Fix: "), finding.advice),
      more !== "" && details,
    ),
  );
}
