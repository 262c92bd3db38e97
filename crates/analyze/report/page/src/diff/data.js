// The data of the page of `diff`, as `comparison.rs` writes it.

import { addresses, setting } from "../address.js";
import { embedded, noCost, remembered, text, unpackCost } from "../unpack.js";

/**
 * @typedef {import("../unpack.js").Packed} Packed
 * @typedef {[verdict: string, decidedBy: string | null, costs: (Packed | null)[]]} PackedChange
 * @typedef {{total: number, rows: [import("../unpack.js").Names, PackedChange][]}} ChangeListing
 * @typedef {"site" | "file" | "layer" | "object"} ChangedKind
 * @typedef {object} Side
 * @property {import("../opening.js").Opening} opening
 * @property {import("../finding.js").Finding[]} findings
 * @property {import("../heat.js").Timeline} timeline
 * @property {import("../frames.js").PackedTree} tree
 * @property {Packed} pathsByFile
 * @property {(number | null)[]} files
 * @property {import("../gaps.js").Gaps} gaps
 * @typedef {object} Comparison
 * @property {Side[]} sides
 * @property {PackedChange} totals
 * @property {boolean} countsSamples
 * @property {string | null} whyNoSites
 * @property {ChangeListing} site
 * @property {ChangeListing} file
 * @property {ChangeListing} layer
 * @property {ChangeListing} object
 */

/** @type {Comparison} */
export const compared = embedded;

export const SIDE_NAMES = ["Before", "After"];

/** The time by which rows are ordered and judged. @param {import("../unpack.js").Cost} cost */
export const comparedNs = (cost) => cost.ns + (compared.countsSamples ? cost.sampled : 0);

/** @param {PackedChange} packed */
function unpackChange([verdict, decidedBy, costs]) {
  const state = costs[0] === null ? "new" : costs[1] === null ? "gone" : decidedBy ? `${verdict} by ${decidedBy}` : verdict;
  return { verdict, decidedBy, state, costs: costs.map((cost) => (cost === null ? noCost() : unpackCost(cost))) };
}

export const wholeChange = unpackChange(compared.totals);

export const changesOf = remembered((/** @type {ChangedKind} */ kind) => {
  const { rows } = compared[kind];
  const all = addresses(kind, rows.map(([names]) => text(names[3])));
  return rows.map(([names, change], position) => ({ kind, position, names, address: all[position], ...unpackChange(change) }));
});

/** @typedef {ReturnType<typeof changesOf>[number]} Changed */

export const selectedChange = () => [...changesOf("site"), ...changesOf("file")].find((row) => row.address === setting("only")) ?? null;
