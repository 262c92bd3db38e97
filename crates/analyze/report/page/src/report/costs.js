// A table of the members of one kind. It lists them all while one of them is selected, and otherwise
// their parts in the selection.

import { follow } from "../address.js";
import { nameColumn, numberColumn, textColumn } from "../columns.js";
import { bytes, count, counted, duration, share } from "../format.js";
import { Table } from "../table.js";
import { addCost, text, wholeNs } from "../unpack.js";
import { data, membersOf, wholeCost } from "./data.js";
import { isLowerBound, restOf, selectedCost, selectedMembers } from "./query.js";
import { selection, selectionCommand } from "./selection.js";

/**
 * @typedef {import("./data.js").Member} Member
 * @typedef {import("./data.js").ListedKind} ListedKind
 * @typedef {import("../unpack.js").Cost} Cost
 */

/** Whether a kind's table has only its members' parts in the selection. @param {ListedKind} kind */
export const isNarrowed = (kind) => selection !== null && selection.kind !== kind;

/** Whether it has only some members, each whole. @param {ListedKind} kind */
const isSubset = (kind) => kind === "file" && selection?.kind === kind && selection.members.length > 1;

/**
 * Those columns that some of `costs` has a number for.
 * @template {{cost: Cost}} Row
 * @param {Cost[]} costs
 * @param {(() => number) | null} whole What a row's time is a share of.
 */
export function costColumns(costs, whole) {
  /** @type {[string, string, keyof Cost][]} */
  const optional = [["Faults, libraries", "ns", "sampled"], ["Calls", "count", "calls"], ["Failed", "count", "failed"], ["Read", "bytes", "read"], ["Written", "bytes", "written"], ["MPI-IO", "bytes", "mpiio"]];
  const most = (/** @type {(cost: Cost) => number} */ of) => costs.reduce((found, cost) => Math.max(found, of(cost)), 0);
  /** @type {(heading: string, unit: string, of: (cost: Cost) => number) => import("../columns.js").Column<Row>[]} */
  const used = (heading, unit, of) => (most(of) > 0 ? [numberColumn(heading, unit, (/** @type {Row} */ row) => of(row.cost) || null, most(of))] : []);
  return [
    ...used("Time", "ns", wholeNs),
    ...(whole ? used("Share", "share", (cost) => wholeNs(cost) / Math.max(1, whole())) : []),
    ...optional.flatMap(([heading, unit, field]) => used(heading, unit, (cost) => cost[field])),
  ];
}

/**
 * The facts that hold for the whole of a member, and so are blank for a part of it.
 * @param {ListedKind} kind
 */
export function factColumns(kind) {
  return data.members[kind].columns.flatMap(([heading, unit], index) => {
    if (heading === "" || membersOf(kind).every((member) => member.facts[index] === null)) return [];
    const fact = (/** @type {Member} */ member) => (isNarrowed(kind) && (kind !== "object" || unit === "rate") ? null : member.facts[index]);
    const words = (/** @type {Member} */ member) => (fact(member) === null ? null : text(Number(fact(member))));
    const most = Math.max(...membersOf(kind).map((member) => member.facts[index] ?? 0));
    if (unit !== "text") return unit === "wide" ? textColumn(heading, 0, words) : numberColumn(heading, unit, fact, most);
    const longest = Math.max(heading.length, ...membersOf(kind).map(({ facts }) => (facts[index] === null ? 0 : text(Number(facts[index])).length)));
    return textColumn(heading, 28 + longest * 7.8, words);
  });
}

/**
 * What the rows leave out, and where to find it.
 * @param {ListedKind} kind
 * @param {string} noun
 * @param {Member[]} rows
 */
function restNote(kind, noun, rows) {
  const { total } = data.members[kind];
  const isCut = total > membersOf(kind).length;
  const rest = isNarrowed(kind) ? restOf(rows) : null;
  if (kind === "object" || rest === null) {
    if (isCut) return [`The ${count(membersOf(kind).length)} of ${counted(total, noun)} that lead by time, bytes or calls. For all: `, selectionCommand("--json")];
    const { calls, ns } = rows.reduce((left, row) => addCost(left, row.cost, -1), { ...wholeCost });
    const whose = kind === "lane" && data.isCounted ? "are only summed over all ranks in the log" : `have no ${noun}`;
    return kind !== "object" && calls > 0 && !isSubset(kind) ? [`In no row, as they ${whose}: ${counted(calls, "call")}, ${duration(ns)} (${share(ns / Math.max(1, wholeCost.ns))}).`] : [];
  }
  if (rest.calls <= 0) return isLowerBound() ? ["There is more in counters that the log does not divide."] : [];
  const bounds = selection && selection.members.length > 1 ? ", so a row may have more" : "";
  return [`In no row${bounds}: ${duration(Math.max(0, wholeNs(rest)))}, ${counted(rest.calls, "call")}, ${bytes(rest.read + rest.written)}. See `, selectionCommand()];
}

/**
 * @param {ListedKind} kind
 * @param {string} title
 * @param {string} noun
 * @param {object} options
 * @param {import("../columns.js").Column<Member>[]} [options.before] The columns before those of the cost.
 * @param {import("../columns.js").Column<Member>[]} [options.after]
 * @param {(rows: Member[]) => string} [options.prepare] Sees the rows before they are shown, and gives a note.
 */
export function costTable(kind, title, noun, { before = [], after = [], prepare = () => "" } = {}) {
  const all = membersOf(kind);
  let whole = 0;
  const costs = costColumns(all.map((member) => member.cost), kind === "object" ? null : () => whole);
  const name = nameColumn(noun[0].toUpperCase() + noun.slice(1), (/** @type {Member} */ member) => member.names);
  const table = new Table(title, [name, ...before, ...costs, ...after], {
    rows: all.length,
    sortBy: before.length + 1,
    hasTwoLines: all.some((member) => text(member.names[2]) !== ""),
    address: (member) => member.address,
  });
  follow(["only"], () => {
    whole = wholeNs(isNarrowed(kind) || isSubset(kind) ? selectedCost() : wholeCost);
    const rows = isNarrowed(kind) || isSubset(kind) ? selectedMembers(kind) : all;
    table.isSteady = rows === all;
    table.show(rows, prepare(rows), ...restNote(kind, noun, rows));
  });
  return table;
}
