// The totals, sites, files, layers and objects, before and after.

import { follow } from "../address.js";
import { nameColumn, numberColumn } from "../columns.js";
import { command, shellWord } from "../command.js";
import { element, fill, statusLine } from "../dom.js";
import { bytes, count, counted, duration } from "../format.js";
import { showSelected } from "../frame.js";
import { splitNs } from "../opening.js";
import { Table } from "../table.js";
import { text } from "../unpack.js";
import { changesOf, compared, comparedNs, selectedChange, wholeChange } from "./data.js";

/** @typedef {import("./data.js").Changed} Changed */

/** @type {[name: string, of: (cost: import("../unpack.js").Cost) => number, format: (value: number) => string, key: string][]} */
const COMPARED_MEASURES = [
  ["I/O time", (cost) => cost.ns, duration, "time"],
  ["Calls", (cost) => cost.calls, count, "calls"],
  ["Bytes", (cost) => cost.read + cost.written, bytes, "bytes"],
];

/** Whether its time is judged by more than its calls. @param {typeof wholeChange} change */
const hasSampledTime = ({ costs }) => costs.some((cost) => comparedNs(cost) > cost.ns);

/** @param {typeof wholeChange} change */
function verdictBadge(change) {
  const words = change.decidedBy === "time" && hasSampledTime(change) ? `${change.verdict} with faults, libraries` : change.state;
  return element("span", { class: `state ${change.verdict}` }, words);
}

/** `+3.00 ms`. @type {(before: number, after: number, format: (value: number) => string) => string} */
export const signed = (before, after, format) => `${after < before ? "−" : "+"}${format(Math.abs(after - before))}`;

/** @type {(before: number, after: number) => string} */
function growth(before, after) {
  if (before === after) return "no change";
  if (before === 0) return "new";
  return after > 0 && after < before / 1000 ? "−99.9% or more" : signed(before, after, (change) => `${((change / before) * 100).toFixed(1)}%`);
}

/** Nothing unless both runs know their length. */
function elapsedTile() {
  const [before, after] = compared.sides.map(({ opening }) => splitNs(opening.runs[0]?.split ?? []));
  const figures = element("dd", { "data-total": "Elapsed", "data-value": `${before} ${after}` }, `${duration(before)} → ${duration(after)}`);
  return before > 0 && after > 0 && element("div", {}, element("dt", {}, "The whole run"), figures, element("dd", { class: "note" }, growth(before, after)));
}

export function changeTiles() {
  const [tiles, line] = [element("dl", { class: "tiles wide" }), statusLine()];
  follow(["only"], () => {
    const selected = selectedChange();
    const change = selected ?? wholeChange;
    const { costs, decidedBy } = change;
    fill(tiles, elapsedTile(), ...COMPARED_MEASURES.map(([name, of, format, key]) => {
      const [before, after] = costs.map(of);
      const figures = element("dd", { "data-total": name, "data-value": `${before} ${after}` }, `${format(before)} → ${format(after)}`);
      const judged = key === (decidedBy ?? "time") && verdictBadge(change);
      return element("div", {}, element("dt", {}, name), figures, element("dd", { class: "note" }, growth(before, after), " ", judged));
    }));
    const words = selected?.kind === "file" && command("diff", [["--path", shellWord(text(selected.names[3]))]]);
    fill(line, words ? "For the sites that used this file: " : "Choose a site or a file, and the totals and call paths narrow to it.", words);
    const figures = COMPARED_MEASURES.map(([name, of]) => `${name} ${growth(of(costs[0]), of(costs[1]))}`).join(" · ");
    showSelected(selected && { noun: selected.kind === "site" ? "Site" : "File", name: text(selected.names[0]) }, figures);
  });
  return [tiles, line];
}

/** @param {import("./data.js").ChangedKind} kind */
export function showChanges(kind) {
  const [rows, noun] = [changesOf(kind), kind[0].toUpperCase() + kind.slice(1)];
  if (rows.length < (kind === "layer" ? 2 : 1)) return;
  // A layer's and an object's calls contain others, so they are no part of the totals.
  const isPart = kind === "site" || kind === "file";
  /** @type {(heading: string, measure: number) => import("../columns.js").Column<Changed>} */
  const pair = (heading, measure) => {
    const [, of, format] = COMPARED_MEASURES[measure];
    return { heading, width: 170, value: ({ costs }) => of(costs[1]) - of(costs[0]), cell: ({ costs }) => [[...new Set(costs.map(of).map(format))].join(" → ")] };
  };
  /** @type {import("../columns.js").Column<Changed>[]} */
  const columns = [
    nameColumn(noun, (/** @type {Changed} */ row) => row.names),
    {
      heading: "Change",
      width: 92,
      value: ({ costs }) => comparedNs(costs[1]) - comparedNs(costs[0]),
      cell: ({ costs }) => [signed(comparedNs(costs[0]), comparedNs(costs[1]), duration)],
    },
    { heading: "Verdict", width: 132, isText: true, value: (row) => row.state, cell: (row) => [element("span", { class: `state ${row.verdict}` }, row.state)] },
    ...["Before", "After"].map((heading, side) => numberColumn(heading, "ns", (/** @type {Changed} */ row) => comparedNs(row.costs[side]) || null)),
    pair("Calls", 1),
    pair("Bytes", 2),
  ];
  const hasTwoLines = rows.some((row) => text(row.names[2]) !== "");
  const table = new Table(`${noun}s`, columns, { rows: rows.length, hasTwoLines, address: isPart ? (row) => row.address : undefined });
  const { total } = compared[kind];
  const cut = total > rows.length ? [`The ${count(rows.length)} of ${counted(total, kind)} that changed most. For all: `, command("diff", [], "--json")] : [];
  const sampled = rows.some(hasSampledTime) && "Times include page faults and I/O libraries. ";
  follow(["only"], () => table.show(rows, isPart ? sampled : "Of each whole run, with the time of the layers beneath. ", ...cut));
}
