// The tables whose numbers are fixed: errors, slow calls, mounts, programs, collectors and the like.
// One with a column of the selection's kind keeps only the rows that are in it.

import { follow } from "../address.js";
import { numberColumn, textColumn } from "../columns.js";
import { element } from "../dom.js";
import { selector } from "../finding.js";
import { splitBar, splitNs } from "../opening.js";
import { Table } from "../table.js";
import { text } from "../unpack.js";
import { data, membersOf } from "./data.js";
import { selection, selectionCommand } from "./selection.js";

/** @typedef {import("./data.js").SheetCell[]} SheetRow */

/**
 * Bars on one scale, each with the name of its largest part.
 * @type {(heading: string, rows: SheetRow[], index: number) => import("../columns.js").Column<SheetRow>}
 */
function splitColumn(heading, rows, index) {
  const splitOf = (/** @type {SheetRow} */ row) => /** @type {import("../opening.js").Split} */ (row[index]);
  const [{ causes }, longestNs] = [data.opening, Math.max(...rows.map((row) => splitNs(splitOf(row))))];
  const value = (/** @type {SheetRow} */ row) => causes[splitOf(row).indexOf(Math.max(...splitOf(row).map(Number)))]?.[1] ?? "";
  const cell = (/** @type {SheetRow} */ row) => [element("div", { class: "parts" }, ...splitBar(causes, splitOf(row), longestNs).slice(0, 1), value(row))];
  return { heading, width: 290, isText: true, value, cell };
}

/**
 * @param {import("./data.js").Sheet} sheet
 * @param {number} index
 * @returns {import("../columns.js").Column<SheetRow>}
 */
function sheetColumn({ columns, rows }, index) {
  const [heading, unit] = columns[index];
  if (unit === "split") return splitColumn(heading, rows, index);
  const isMember = Object.hasOwn(data.members, unit);
  if (!isMember && unit !== "text" && unit !== "start") {
    const value = (/** @type {SheetRow} */ row) => /** @type {number | null} */ (row[index]);
    return numberColumn(heading, unit, value, Math.max(...rows.map((row) => value(row) ?? 0)));
  }
  const words = (/** @type {SheetRow} */ { [index]: cell }) => (cell === null ? null : text(Number(Array.isArray(cell) ? cell[0] : cell)));
  const longest = rows.reduce((most, row) => Math.max(most, words(row)?.length ?? 0), heading.length);
  const column = textColumn(heading, index === 0 || longest > 24 ? 0 : 28 + longest * 7.8, words);
  if (!isMember) return column;
  const members = membersOf(/** @type {import("./data.js").ListedKind} */ (unit));
  return { ...column, cell: ({ [index]: cell }) => (Array.isArray(cell) ? [selector(text(Number(cell[0])), cell[1] === null ? null : members[cell[1]].address)] : []) };
}

/** @param {import("./data.js").Sheet} sheet */
function showSheet(sheet) {
  const columns = sheet.columns.map((_, index) => sheetColumn(sheet, index)).filter((column) => column.heading !== "");
  const table = new Table(sheet.title, columns, { rows: sheet.rows.length });
  follow(["only"], () => {
    const chosen = selection;
    const index = sheet.columns.findIndex(([, unit]) => unit === chosen?.kind);
    if (chosen === null) return table.show(sheet.rows, sheet.note);
    if (index < 0) return table.show(sheet.rows, "Of the whole run. For the selection: ", selectionCommand());
    const [from, to] = chosen.stretch ?? [];
    const rows = sheet.rows.filter(({ [index]: cell }) => (Array.isArray(cell) ? cell[1] !== null && chosen.has(cell[1]) : cell !== null && cell >= Number(from) && cell < Number(to)));
    table.show(rows, `${sheet.note} For all of the selection's: `, selectionCommand());
  });
}

/** @param {import("./data.js").Sheet} sheet */
function groupOf({ title, columns }) {
  if (title === "Unfinished calls" || (title === "Failed calls" && data.opening.state === "errors")) return "troubles";
  return columns.some(([, unit]) => unit === "split") ? "splits" : "rest";
}

/** @param {ReturnType<typeof groupOf>} group */
export const showSheets = (group) => data.sheets.filter((sheet) => groupOf(sheet) === group).forEach(showSheet);
