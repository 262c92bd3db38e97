// Amounts by row and time, and the part of them that a plot has in view.

import { Numbers, rounded } from "./unpack.js";

const NARROWEST_CELL_PIXELS = 3;

/** The order of a cell's amounts. */
export const AMOUNTS = { ns: 0, read: 1, written: 2, mpiio: 3, sampled: 4 };

/**
 * @typedef {object} Timeline
 * @property {number} startNs
 * @property {number} endNs
 * @property {number} columnNs
 * @property {number} columns
 * @property {import("./unpack.js").Packed} heat
 * @property {boolean} hasActivity
 * @property {boolean} isSpread
 * @typedef {{row: number, column: number, amounts: number[]}} HeatCell Row -1 has what belongs to no lane.
 * @typedef {{laneShift: number, columnShift: number, cells: HeatCell[]}} Heat
 */

/** @type {(packed: import("./unpack.js").Packed, timeline: Timeline) => Heat} */
export function unpackHeat(packed, timeline) {
  const numbers = new Numbers(packed);
  const [laneShift, columnShift] = [numbers.next(), numbers.next()];
  const columns = timeline.columns >> columnShift;
  let position = 0;
  const cells = numbers.rest(() => {
    position += numbers.next();
    return { row: Math.floor(position / columns) - 1, column: position % columns, amounts: numbers.sparse(5).map(rounded) };
  });
  return { laneShift, columnShift, cells };
}

/**
 * The sums of a map's amounts in a stretch. A cell that it cuts counts in proportion.
 * @type {(heat: Heat, timeline: Timeline, stretch: import("./plot.js").Range) => number[]}
 */
export function amountsIn({ cells, columnShift }, { startNs, endNs, columnNs }, [from, to]) {
  const sums = Object.keys(AMOUNTS).map(() => 0);
  for (const { column, amounts } of cells) {
    const [start, end] = [column, column + 1].map((edge) => Math.min(endNs, startNs + edge * columnNs * 2 ** columnShift));
    const part = (Math.min(end, to) - Math.max(start, from)) / (end - start);
    if (part > 0) amounts.forEach((amount, at) => (sums[at] += amount * part));
  }
  return sums;
}

/** The columns that a plot has in view, merged until they can be seen. */
export class Columns {
  /**
   * @param {Heat[]} heats They are added up, at the resolution of the coarsest.
   * @param {Timeline} timeline
   * @param {import("./plot.js").Plot} plot
   */
  constructor(heats, timeline, plot) {
    const [low, high] = plot.view[0];
    const finestPixels = (timeline.columnNs / (high - low)) * plot.width;
    this.heats = heats;
    this.timeline = timeline;
    this.shift = Math.max(0, Math.ceil(Math.log2(NARROWEST_CELL_PIXELS / finestPixels)), ...heats.map((heat) => heat.columnShift));
    this.ns = timeline.columnNs * 2 ** this.shift;
    this.first = Math.max(0, Math.floor((low - timeline.startNs) / this.ns));
    this.count = Math.max(1, Math.ceil((Math.min(high, timeline.endNs) - timeline.startNs) / this.ns) - this.first);
  }

  /** When a column in view starts, or the timeline ends. @param {number} column */
  startOf(column) {
    return Math.min(this.timeline.endNs, this.timeline.startNs + (this.first + column) * this.ns);
  }

  /** @param {number} ns */
  at(ns) {
    return Math.max(0, Math.min(Math.floor((ns - this.timeline.startNs) / this.ns) - this.first, this.count - 1));
  }

  /** @type {(column: number, stretch: import("./plot.js").Range | null) => boolean} */
  touches(column, stretch) {
    return stretch === null || (this.startOf(column) < stretch[1] && this.startOf(column + 1) > stretch[0]);
  }

  /**
   * Sums some amounts by row and column.
   * @param {number[]} amounts
   * @param {number} rows
   * @param {(row: number, heat: Heat) => number} rowOf A negative row is left out.
   */
  sums(amounts, rows, rowOf) {
    const sums = new Float64Array(rows * this.count);
    for (const heat of this.heats) {
      for (const cell of heat.cells) {
        const [row, column] = [rowOf(cell.row, heat), (cell.column >> (this.shift - heat.columnShift)) - this.first];
        if (row < 0 || column < 0 || column >= this.count) continue;
        for (const amount of amounts) sums[row * this.count + column] += cell.amounts[amount];
      }
    }
    return sums;
  }
}
