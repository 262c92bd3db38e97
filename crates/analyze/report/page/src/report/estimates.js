// What the heat maps know of a selection that its sums lack.

import { AMOUNTS, amountsIn } from "../heat.js";
import { data, heatOf, membersOf } from "./data.js";
import { costsByPeriod, isLowerBound } from "./query.js";
import { selection } from "./selection.js";

/** @typedef {{ns: number, read: number, written: number, mpiio: number}} Estimate */

/** Whether the maps are drawn from counters, which cannot be cut at a time. */
export const hasCountedHeat = data.timeline.hasActivity || data.timeline.isSpread;

/** A map's amounts inside a stretch, whenever their calls began. @type {(heat: string, stretch: import("../plot.js").Range) => Estimate} */
export function spentIn(heat, stretch) {
  const sums = amountsIn(heatOf(heat), data.timeline, stretch);
  return { ns: sums[AMOUNTS.ns] + sums[AMOUNTS.sampled], read: sums[AMOUNTS.read], written: sums[AMOUNTS.written], mpiio: sums[AMOUNTS.mpiio] };
}

/** `null` where the sums are whole, or the maps know no more. @returns {Estimate | null} */
export function selectedEstimate() {
  const { heat, hasActivity, startNs, endNs } = data.timeline;
  if (selection === null || !hasCountedHeat || !isLowerBound()) return null;
  const { stretch, members } = selection;
  if (stretch === null) return hasActivity ? spentIn(members[0].heat, [startNs, endNs]) : null;
  const whole = spentIn(heat, stretch);
  // A log's own heat map has only bytes.
  return hasActivity ? { ...whole, ns: membersOf("file").reduce((ns, file) => ns + spentIn(file.heat, stretch).ns, 0) } : whole;
}

/**
 * The least time that calls which began before the selected stretch spent in it: the most by which,
 * up to any moment, the time spent in it exceeds that of the calls which began in it.
 */
export function earlierCallsNs() {
  if (!selection?.stretch || hasCountedHeat) return 0;
  const { heat, startNs, endNs, columnNs, columns } = data.timeline;
  const [{ cells, columnShift }, [from, to]] = [heatOf(heat), selection.stretch];
  const edgeNs = (/** @type {number} */ column) => Math.min(endNs, startNs + (column << columnShift) * columnNs);
  const excess = new Float64Array(columns);
  for (const { column, amounts } of cells) {
    // A map has three digits, so its last one proves nothing.
    if (edgeNs(column) >= from && edgeNs(column + 1) <= to) excess[((column + 1) << columnShift) - 1] += amounts[AMOUNTS.ns] * 0.995;
  }
  for (const { members: [, period], cost } of costsByPeriod()) {
    if (selection.has(period)) excess[(period & 0xffff) << data.timeShift] -= cost.ns;
  }
  let sum = 0;
  return Math.floor(excess.reduce((most, ns) => Math.max(most, (sum += ns)), 0));
}
