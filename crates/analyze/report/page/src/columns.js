// The kinds of column that tables are made of.

import { element, meter, tail } from "./dom.js";
import { bytes, count, duration, rate, ratio, share } from "./format.js";
import { text } from "./unpack.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} heading
 * @property {number} width In pixels; 0 takes what is left.
 * @property {boolean} [isText] Text is searched, and sorts upwards first.
 * @property {(row: Row) => string | number | null} value
 * @property {(row: Row) => import("./dom.js").Child[]} cell
 */

/** @type {Record<string, (value: number) => string>} */
const NUMBER_FORMATS = { count, ns: duration, time: duration, bytes, rate, ratio, share };

/**
 * @template Row
 * @param {string} heading
 * @param {string} unit
 * @param {(row: Row) => number | null} value
 * @param {number} most No value is greater. Names get the room that numbers do not need.
 * @returns {Column<Row>}
 */
export function numberColumn(heading, unit, value, most = 1e7) {
  const cell = (/** @type {Row} */ row) => {
    const number = value(row);
    if (number === null) return [];
    return [unit === "share" ? meter(number, share(number)) : NUMBER_FORMATS[unit](number)];
  };
  const width = { share: 64, rate: 90, bytes: 76, count: 14 + count(most).length * 8.3 }[unit] ?? Math.max(70, 14 + duration(most).length * 8);
  // A heading may take two lines.
  return { heading, width: Math.max(width, ...heading.split(" ").map((word) => word.length * 7 + 22)), value, cell };
}

/**
 * @template Row
 * @param {string} heading
 * @param {number} width
 * @param {(row: Row) => string | null} value
 * @returns {Column<Row>}
 */
export function textColumn(heading, width, value) {
  const cell = (/** @type {Row} */ row) => [element("span", { class: "head", title: value(row) ?? "" }, value(row))];
  return { heading, width, isText: true, value, cell };
}

/**
 * A member's name, with the words after it and the line below it.
 * @template Row
 * @param {string} heading
 * @param {(row: Row) => import("./unpack.js").Names} namesOf
 * @returns {Column<Row>}
 */
export function nameColumn(heading, namesOf) {
  const cell = (/** @type {Row} */ row) => {
    const [name, detail, below, key] = namesOf(row).map(text);
    const shown = tail(name);
    if (key.endsWith(name)) shown.title = key;
    return [
      element("div", { class: "line" }, shown, detail !== "" && element("span", { class: "name faint detail", title: detail }, detail)),
      below !== "" && (below.startsWith("/") ? element("div", { class: "line faint" }, tail(below)) : element("code", { class: "head faint", title: below }, below)),
    ];
  };
  const value = (/** @type {Row} */ row) => {
    const [name, detail, below, key] = namesOf(row).map(text);
    return [name, detail, below, key !== name && key.endsWith(name) ? key : ""].join(" ").trim();
  };
  return { heading, width: 0, isText: true, value, cell };
}
