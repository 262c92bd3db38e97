// The tables of sites and of files. Each narrows to what is chosen in the other.

import { choice, choose, chosenCost, follow } from "./choice.js";
import { data, fileName, pairs, siteName, text, unpackCost } from "./data.js";
import { button, element, note, section } from "./dom.js";
import { bytes, count, duration, share } from "./format.js";
import { meter, tableSection } from "./table.js";

/** @typedef {{position: number, cost: import("./data.js").Cost, wholeNs: number}} CostRow */
/** @typedef {import("./table.js").Column<CostRow>} CostColumn */

/** @param {CostRow} row */
const timeShare = ({ cost, wholeNs }) => (cost.ns ?? 0) / Math.max(1, wholeNs);

/** @type {CostColumn[]} */
const costColumns = [
  { heading: "Time", value: (row) => row.cost.ns, cell: (row) => [duration(row.cost.ns)] },
  { heading: "Share", value: timeShare, cell: (row) => [share(timeShare(row)), meter(timeShare(row))] },
  { heading: "Calls", value: (row) => row.cost.calls, cell: (row) => [count(row.cost.calls)] },
  { heading: "Read", value: (row) => row.cost.read, cell: (row) => [row.cost.read > 0 && bytes(row.cost.read)] },
  { heading: "Written", value: (row) => row.cost.written, cell: (row) => [row.cost.written > 0 && bytes(row.cost.written)] },
];

/**
 * @param {"site" | "file"} kind
 * @param {CostColumn[]} leading
 * @param {import("./data.js").PackedCost[]} costs
 * @param {number} total
 */
function costTable(kind, leading, costs, total) {
  const other = kind === "site" ? "file" : "site";
  const title = kind === "site" ? "Sites" : "Files";
  const setRows = tableSection(title, [...leading, ...costColumns], leading.length, (row) => row.position === choice[kind]);
  follow(() => {
    if (choice[other] === null) {
      const rows = costs.map((cost, position) => ({ position, cost: unpackCost(cost), wholeNs: data.cost[1] ?? 0 }));
      const cut = `These are the ${count(rows.length)} of ${count(total)} ${kind}s that lead by time, bytes or calls. wakeline report --json lists all.`;
      setRows(rows, total > rows.length ? cut : "");
      return;
    }
    const whole = chosenCost();
    const chosen = pairs.filter((pair) => pair[other] === choice[other]);
    const rows = chosen.map((pair) => ({ position: pair[kind], cost: pair.cost, wholeNs: whole.ns ?? 0 }));
    const rest = rows.reduce((calls, row) => calls - row.cost.calls, whole.calls);
    const unlisted = rest > 0 ? ` Calls with no listed ${kind}: ${count(rest)}.` : "";
    setRows(rows, `Only the calls of the chosen ${other}.${unlisted}`);
  });
}

/**
 * @param {"site" | "file"} kind
 * @param {number} position
 * @param {string} name
 * @param {string} title
 */
function chooser(kind, position, name, title) {
  return button(element("span", { class: "name" }, name), () => choose(kind, position), { class: "link", title });
}

export function showSites() {
  if (data.whyNoSites !== null) {
    section("Sites", [], note(data.whyNoSites));
    return;
  }
  /** @type {CostColumn} */
  const names = {
    heading: "Site",
    isText: true,
    value: ({ position }) => data.sites[position].slice(0, 4).map((part) => text(Number(part))).join(" "),
    cell({ position }) {
      const [, fn, fullPlace, source] = data.sites[position];
      return [
        chooser("site", position, siteName(position), text(fullPlace)),
        text(fn) !== "" && element("span", { class: "name faint" }, ` in ${text(fn)}`),
        text(source) !== "" && element("code", {}, text(source)),
      ];
    },
  };
  const mainCall = (/** @type {CostRow} */ row) => text(data.sites[row.position][4]);
  const calls = { heading: "Main call", isText: true, value: mainCall, cell: (/** @type {CostRow} */ row) => [mainCall(row)] };
  costTable("site", [names, calls], data.sites.map((site) => site[5]), data.siteCount);
}

export function showFiles() {
  /** @type {CostColumn} */
  const names = {
    heading: "File",
    isText: true,
    value: ({ position }) => fileName(position),
    cell: ({ position }) => [chooser("file", position, fileName(position), "Narrow the page to this file")],
  };
  costTable("file", [names], data.files.map((file) => file[1]), data.fileCount);
}
