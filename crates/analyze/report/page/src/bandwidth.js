// Bytes a second over time, of all ranks together.

import { colour } from "./dom.js";
import { duration, rate, ticks } from "./format.js";
import { AMOUNTS, Columns } from "./heat.js";

export class Bandwidth {
  /**
   * @param {import("./heat.js").Heat[]} heats
   * @param {import("./heat.js").Timeline} timeline
   * @param {import("./plot.js").Plot} plot
   */
  constructor(heats, timeline, plot) {
    const columns = new Columns(heats, timeline, plot);
    const perSecond = (/** @type {number} */ amount) => columns.sums([amount], 1, () => 0)
      .map((moved, column) => (moved * 1e9) / Math.max(1, columns.startOf(column + 1) - columns.startOf(column)));
    this.plot = plot;
    this.columns = columns;
    this.read = perSecond(AMOUNTS.read);
    this.written = perSecond(AMOUNTS.written);
    this.mpiio = perSecond(AMOUNTS.mpiio);
  }

  /** @param {import("./plot.js").Range | null} stretch */
  peak(stretch) {
    const { columns, written, mpiio } = this;
    return this.read.reduce((most, read, at) => (columns.touches(at, stretch) ? Math.max(most, read + written[at], mpiio[at]) : most), 0);
  }

  /**
   * Fits the plot to a rate, and gives its vertical axis.
   * @param {number} peak
   * @returns {[number, string][]}
   */
  scaleTo(peak) {
    this.plot.view[1] = [0, Math.max(1, peak) * 1.05];
    return peak > 0 ? ticks(0, peak * 1.05, 4, "bytes").map(([value, label]) => [value, value > 0 ? `${label}/s` : "0"]) : [];
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    const { plot, columns, read, written, mpiio } = this;
    const edge = (/** @type {number} */ column) => Math.round(plot.x(columns.startOf(column)));
    /** @type {(kind: string, top: (column: number) => number) => void} */
    const bars = (kind, top) => {
      context.fillStyle = colour(kind);
      for (let at = 0; at < columns.count; at++) {
        if (top(at) > 0) context.fillRect(edge(at), plot.y(0), Math.max(1, edge(at + 1) - edge(at)), Math.min(-1, plot.y(top(at)) - plot.y(0)));
      }
    };
    bars("write", (at) => (written[at] > 0 ? read[at] + written[at] : 0));
    bars("read", (at) => read[at]);
    if (!mpiio.some((value) => value > 0)) return;
    context.strokeStyle = colour("mpiio");
    context.beginPath();
    mpiio.forEach((value, at) => [at, at + 1].forEach((side) => context.lineTo(edge(side), plot.y(value) + (value > 0 ? 0 : 1))));
    context.stroke();
  }

  /** @param {number} ns */
  describe(ns) {
    const at = this.columns.at(ns);
    const mpiio = this.mpiio[at] > 0 ? `; ${rate(this.mpiio[at])} through MPI-IO` : "";
    return `At ${duration(this.columns.startOf(at))}: read ${rate(this.read[at])}, wrote ${rate(this.written[at])}${mpiio}`;
  }
}
