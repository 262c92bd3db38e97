// The tables of what the program recorded itself: spans, counters and scopes.

import { data, text } from "./data.js";
import { element } from "./dom.js";
import { bytes, count, duration, share } from "./format.js";
import { meter, tableSection } from "./table.js";

/** @type {Record<import("./data.js").Unit, (value: number) => import("./dom.js").Child[]>} */
const cellOfUnit = {
  text: (value) => [element("span", { class: "name" }, text(value))],
  count: (value) => [count(value)],
  ns: (value) => [duration(value)],
  bytes: (value) => [bytes(value)],
  ratio: (value) => [value.toFixed(2)],
  share: (value) => [share(value), meter(value)],
};

export function showSheets() {
  for (const sheet of data.sheets) {
    /** @type {import("./table.js").Column<(number | null)[]>[]} */
    const columns = sheet.columns.map(([heading, unit], index) => ({
      heading,
      isText: unit === "text",
      value: ({ [index]: value }) => (unit === "text" && value !== null ? text(value) : value),
      cell: ({ [index]: value }) => (value === null ? ["–"] : cellOfUnit[unit](value)),
    }));
    tableSection(sheet.title, columns, null)(sheet.rows, sheet.note);
  }
}
