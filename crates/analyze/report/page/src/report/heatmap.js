// The heat map of ranks or processes against time.

import { colour } from "../dom.js";
import { Columns } from "../heat.js";
import { data, laneNames } from "./data.js";

/** @param {string} name */
const channels = (name) => [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));

export class HeatMap {
  /**
   * @param {import("../heat.js").Heat[]} heats
   * @param {number[]} amounts
   * @param {import("../plot.js").Plot} plot
   * @param {number | null} lane The row of all cells, for the map of one lane.
   */
  constructor(heats, amounts, plot, lane = null) {
    const shift = lane === null ? Math.max(...heats.map((heat) => heat.laneShift)) : 0;
    this.plot = plot;
    this.columns = new Columns(heats, data.timeline, plot);
    /** How many lanes a row has. */
    this.lanes = 2 ** shift;
    this.firstLane = lane ?? 0;
    this.rows = lane === null ? Math.ceil(laneNames.length / this.lanes) : 1;
    this.sums = this.columns.sums(amounts, this.rows, (row, heat) => row >> Math.max(0, shift - heat.laneShift));
  }

  /** @param {import("../plot.js").Range | null} stretch */
  peak(stretch) {
    const { columns } = this;
    const counts = Array.from({ length: columns.count }, (_, column) => columns.touches(column, stretch));
    return this.sums.reduce((most, sum, at) => (sum > most && counts[at % columns.count] ? sum : most), 0);
  }

  /**
   * The cell at a time and a lane.
   * @param {number[]} values
   */
  cell([ns, lane]) {
    const [column, row] = [this.columns.at(ns), Math.floor((lane - this.firstLane) / this.lanes)];
    const first = this.firstLane + row * this.lanes;
    return {
      sum: this.sums[row * this.columns.count + column] ?? 0,
      times: [this.columns.startOf(column), this.columns.startOf(column + 1)],
      lanes: [first, Math.min(first + this.lanes, laneNames.length)],
    };
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} peak
   * @param {[cold: string, hot: string]} ramp
   */
  paint(context, peak, ramp) {
    const { plot, columns, rows, sums } = this;
    const [cold, hot] = ramp.map(channels);
    const image = new ImageData(columns.count, rows);
    sums.forEach((sum, at) => {
      if (sum === 0) return;
      const part = Math.min(1, sum / peak);
      for (let channel = 0; channel < 3; channel++) image.data[4 * at + channel] = cold[channel] + (hot[channel] - cold[channel]) * part;
      image.data[4 * at + 3] = 255;
    });
    const cells = Object.assign(document.createElement("canvas"), { width: columns.count, height: rows });
    cells.getContext("2d")?.putImageData(image, 0, 0);
    const [left, top] = [plot.x(columns.startOf(0)), plot.y(this.firstLane)];
    const width = plot.x(columns.startOf(0) + columns.count * columns.ns) - left;
    context.imageSmoothingEnabled = false;
    context.drawImage(cells, left, top, width, Math.max(2, plot.y(this.firstLane + rows * this.lanes) - top));
    if (plot.height < laneNames.length * 6) return;
    context.fillStyle = colour("card");
    for (let lane = 1; lane < laneNames.length; lane++) context.fillRect(0, Math.round(plot.y(lane)), plot.pixels, 1);
  }
}

/**
 * The names of as many rows as there is room for.
 * @param {number} pixels
 * @returns {[number, string][]}
 */
export function laneTicks(pixels) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2((laneNames.length * 14) / pixels)));
  return Array.from({ length: Math.ceil(laneNames.length / step) }, (_, index) => [index * step + 0.5, laneNames[index * step].replace("log ", "#")]);
}
