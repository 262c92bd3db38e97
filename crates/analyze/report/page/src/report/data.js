// The data of a report's page, as `document.rs` writes it.

import { addresses } from "../address.js";
import { unpackTree } from "../frames.js";
import { unpackHeat } from "../heat.js";
import { embedded, remembered, text, unpackCost } from "../unpack.js";

/**
 * @typedef {import("../unpack.js").Packed} Packed
 * @typedef {"site" | "file" | "object" | "lane" | "span"} ListedKind
 * @typedef {[heading: string, unit: string][]} Headings
 * @typedef {object} Listing
 * @property {number} total
 * @property {Headings} columns
 * @property {[names: import("../unpack.js").Names, cost: Packed, heat: Packed, facts: (number | null)[]][]} rows
 * @typedef {number | [text: number, position: number | null] | import("../opening.js").Split | null} SheetCell
 * @typedef {{title: string, note: string, columns: Headings, rows: SheetCell[][]}} Sheet
 * @typedef {object} TaskGraph
 * @property {string} note
 * @property {[name: number, ns: number | null, level: number, critical: boolean][]} tasks
 * @property {[from: number, to: number, critical: boolean][]} edges
 * @typedef {object} Report
 * @property {import("../opening.js").Opening} opening
 * @property {Packed} cost
 * @property {string | null} rate
 * @property {boolean} isCounted
 * @property {string | null} whyEmpty
 * @property {string | null} whyNoSites
 * @property {string | null} whyNoEvents
 * @property {number} findingCount
 * @property {import("../finding.js").Finding[]} findings
 * @property {Record<ListedKind, Listing>} members
 * @property {[name: number, layer: number, op: number][]} calls
 * @property {[name: string, cost: Packed, amplification: number | null, facts: string][]} layers
 * @property {[kinds: [number, number], cells: Packed][]} tables
 * @property {number} timeShift
 * @property {import("../heat.js").Timeline} timeline
 * @property {[start: string, first: number, count: number][]} lanes
 * @property {Packed[]} transfers
 * @property {import("../frames.js").PackedTree} tree
 * @property {string[]} sizeLabels
 * @property {Sheet[]} sheets
 * @property {TaskGraph | null} tasks
 * @property {import("../gaps.js").Gaps} gaps
 */

/** @type {Report} */
export const data = embedded;

export const wholeCost = unpackCost(data.cost);

export const callTree = unpackTree(data.tree);

export const heatOf = remembered((/** @type {Packed} */ packed) => unpackHeat(packed, data.timeline));

/** The members of a kind, by position. */
export const membersOf = remembered((/** @type {ListedKind} */ kind) => {
  const { rows } = data.members[kind];
  const all = addresses(kind, rows.map(([[name, , , key]]) => text(kind === "site" ? key : name)));
  return rows.map(([names, cost, heat, facts], position) => ({ position, names, name: text(names[0]), address: all[position], cost: unpackCost(cost), heat, facts }));
});

/** @typedef {ReturnType<typeof membersOf>[number]} Member */

/** The row of a lane in the heat map. @param {Member} lane */
export const laneRow = (lane) => lane.facts[0] ?? 0;

export const laneNames = data.lanes.flatMap(([start, first, count]) => Array.from({ length: count }, (_, step) => `${start} ${first + step}`));

/** A launcher has a lane too, but counts in no rank's mean or median. @param {string} name */
export const isRank = (name) => /\brank \d+$/.test(name);

export const rankCount = laneNames.filter(isRank).length;

export const laneNoun = rankCount > 0 ? "rank" : "process";

/** Counters without stacks know each call's operation, but not its function. */
export const hasFunctions = !data.isCounted || data.whyNoSites === null;
