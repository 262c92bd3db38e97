// Sums under the selection. Every cell of a table is exact; a large run has lost its least cells.

import { addCost, noCost, remembered, unpackTable } from "../unpack.js";
import { callTree, data, membersOf, wholeCost } from "./data.js";
import { selection } from "./selection.js";

/** @typedef {import("../unpack.js").Cost} Cost */

/** As `Kind` in `crates/analyze/summary` numbers them. */
const KINDS = /** @type {const} */ (["site", "file", "object", "lane", "span", "all", "time", "call", "objectCalls", "size", "path"]);

/** @typedef {typeof KINDS[number]} Kind */

const cellsOf = remembered((/** @type {string} */ pair) => unpackTable(data.tables.find(([kinds]) => String(kinds) === pair)?.[1] ?? ""));

/** @type {(kind: Kind) => Map<number, Cost>} */
function sumBy(kind) {
  const { kind: chosen, has } = selection ?? { kind: /** @type {Kind} */ ("all"), has: () => true };
  if (kind === "path" && (chosen === "all" || chosen === "site")) {
    const leaves = callTree.leaves.map((leaf, position) => ({ ...leaf, position })).filter((leaf) => has(leaf.site));
    return new Map(leaves.map((leaf) => [leaf.position, leaf.cost]));
  }
  if (chosen === kind) return new Map(selection?.members.map((member) => [member.position, member.cost]));
  const numbers = [KINDS.indexOf(chosen), KINDS.indexOf(kind)];
  const side = numbers[0] < numbers[1] ? 0 : 1;
  /** @type {Map<number, Cost>} */
  const sums = new Map();
  for (const { members, cost } of cellsOf(String(side === 0 ? numbers : numbers.reverse()))) {
    if (has(members[side])) sums.set(members[1 - side], addCost(sums.get(members[1 - side]) ?? noCost(), cost));
  }
  return sums;
}

/**
 * Remembers a function's results until the selection changes.
 * @template Key, Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value}
 */
function perSelection(compute) {
  let [known, recall] = [selection, remembered(compute)];
  return (key) => {
    if (known !== selection) [known, recall] = [selection, remembered(compute)];
    return recall(key);
  };
}

/**
 * The selection's cost by the members of a kind. With nothing selected, a listed kind has none: its
 * members know their own.
 */
export const costsBy = perSelection(sumBy);

/** @param {Iterable<Cost>} costs */
export const sumOf = (costs) => [...costs].reduce((sum, cost) => addCost(sum, cost), noCost());

export function selectedCost() {
  if (selection === null) return wholeCost;
  const { kind } = selection;
  return sumOf(costsBy(kind === "object" || kind === "time" ? "all" : kind).values());
}

/**
 * The members of a kind that are in the selection, each with its part of it.
 * @type {(kind: import("./data.js").ListedKind) => import("./data.js").Member[]}
 */
export const selectedMembers = perSelection((kind) => {
  const all = membersOf(kind);
  if (selection === null) return all;
  return [...costsBy(kind === "object" && selection.kind !== kind ? "objectCalls" : kind)].map(([position, cost]) => ({ ...all[position], cost }));
});

/** The cost of the calls that began in each step of time, or of the counters of each period. */
export const costsByPeriod = () => cellsOf(String([KINDS.indexOf("all"), KINDS.indexOf("time")]));

/** Whether counters that cannot be divided have more calls of the selection, which no sum has. */
export function isLowerBound() {
  if (!data.isCounted || selection === null) return false;
  const { kind, has, touches } = selection;
  if (kind === "lane") return sumOf(membersOf("lane").map((lane) => lane.cost)).calls < wholeCost.calls;
  return kind === "time" && costsByPeriod().some(({ members: [, period] }) => touches(period) && !has(period));
}

/** What some members lack of the selection. @param {{cost: Cost}[]} members */
export const restOf = (members) => addCost({ ...selectedCost() }, sumOf(members.map((member) => member.cost)), -1);
