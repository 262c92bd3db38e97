// The heat map of ranks or processes against time.

import { chosenFacet, follow } from "./choice.js";
import { data, laneNames, records, rounded } from "./data.js";
import { element, fill, note, readout, section, toggle } from "./dom.js";
import { bytes, count, duration } from "./format.js";
import { Plot, colour } from "./plot.js";

const NARROWEST_CELL_PIXELS = 4;
const SHADES = 32;

/** The colours from cold to hot. */
function shades() {
  const [cold, hot] = ["cold", "hot"].map((name) => [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16)));
  return Array.from({ length: SHADES }, (_, shade) => {
    const mixed = cold.map((level, channel) => Math.round(level + ((hot[channel] - level) * shade) / (SHADES - 1)));
    return `rgb(${mixed})`;
  });
}

/**
 * A facet's cells, with every `2 ** merge` columns summed.
 * @param {import("./data.js").Facet} facet
 * @param {number} merge
 */
function heatGrid(facet, merge) {
  const [laneShift, columnShift, flat] = facet;
  const stored = data.columns >> columnShift;
  const columns = Math.max(1, stored >> merge);
  /** @type {Map<number, number[]>} */
  const cells = new Map();
  let position = 0;
  for (const [step, ns, moved] of records(flat, 3)) {
    position += step;
    const key = Math.floor(position / stored) * columns + ((position % stored) >> merge);
    const [nsBefore, movedBefore] = cells.get(key) ?? [0, 0];
    cells.set(key, [nsBefore + rounded(ns), movedBefore + rounded(moved)]);
  }
  return { facet, merge, cells, columns, cellNs: (data.columnNs * data.columns) / columns, cellLanes: 2 ** laneShift };
}

export function showHeat() {
  let grid = heatGrid(data.all, 0);
  if (grid.cells.size === 0) {
    section("Timeline", [], note(data.whyNoEvents ?? "No call has a time."));
    return;
  }
  // Some inputs have only bytes over time, for all files together.
  const hasTime = data.whyNoEvents === null;
  let measure = hasTime ? 0 : 1;
  /** @type {number[] | null} */
  let cursor = null;
  const [line, legend] = [readout(), note()];

  /** @param {number[]} values */
  const cellAt = ([ns, lane]) => [Math.floor((ns - data.startNs) / grid.cellNs), Math.floor(lane / grid.cellLanes)];

  /** @param {number} row */
  function rowName(row) {
    const [first, last] = [row * grid.cellLanes, Math.min((row + 1) * grid.cellLanes, laneNames.length) - 1];
    return first === last ? laneNames[first] : `${laneNames[first]} to ${laneNames[last]}`;
  }

  /** @param {number[]} values */
  function moveCursor(values) {
    cursor = plot.whole.map(([low, high], axis) => Math.max(low, Math.min(values[axis], high - 0.5)));
    const [column, row] = cellAt(cursor);
    const cell = grid.cells.get(row * grid.columns + column);
    const amounts = cell ? `${hasTime ? `${duration(cell[0])} in calls, ` : ""}${bytes(cell[1])}` : "no I/O";
    fill(line, `${rowName(row)}, at ${duration(data.startNs + column * grid.cellNs)}: ${amounts}`);
    return cursor;
  }

  /**
   * @param {number} column
   * @param {number} row
   * @returns {[number, number, number, number]}
   */
  function cellBox(column, row) {
    const [left, right] = [column, column + 1].map((edge) => Math.round(plot.x(data.startNs + edge * grid.cellNs)));
    const [top, bottom] = [row, row + 1].map((edge) => Math.round(plot.y(edge * grid.cellLanes)));
    return [left, top, right - left, bottom - top - (bottom - top > 8 ? 1 : 0)];
  }

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const facet = chosenFacet();
    const storedPixels = plot.x(data.columnNs * 2 ** facet[1]) - plot.x(0);
    const merge = Math.max(0, Math.ceil(Math.log2(NARROWEST_CELL_PIXELS / storedPixels)));
    if (grid.facet !== facet || grid.merge !== merge) grid = heatGrid(facet, merge);
    const most = [...grid.cells.values()].reduce((high, cell) => Math.max(high, cell[measure]), 0);
    const palette = shades();
    for (const [key, cell] of grid.cells) {
      if (cell[measure] === 0) continue;
      context.fillStyle = palette[Math.round((cell[measure] / most) * (SHADES - 1))];
      context.fillRect(...cellBox(key % grid.columns, Math.floor(key / grid.columns)));
    }
    if (cursor) {
      const [column, row] = cellAt(cursor);
      context.strokeStyle = colour("write");
      context.strokeRect(...cellBox(column, row));
    }
    const height = grid.cellLanes > 1 ? ` of ${count(grid.cellLanes)} rows, of ${count(laneNames.length)} in all` : "";
    const ramp = element("span", { class: "key ramp" });
    fill(legend, "0", ramp, `${measure === 0 ? duration(most) : bytes(most)}. A cell sums ${duration(grid.cellNs)}${height}. Drag to zoom.`);
    if (grid.cells.size === 0) fill(legend, data.whyNoEvents ?? "The input does not say when these calls were made.");
  }

  /** @returns {[number, string][]} */
  function yTicks() {
    const [low, high] = plot.view[1];
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(((high - low) * 16) / plot.height)));
    const first = Math.max(0, Math.ceil((low - 0.5) / step));
    const lanes = Array.from({ length: Math.ceil((high - low) / step) + 1 }, (_, index) => (first + index) * step);
    return lanes.filter((lane) => lane + 0.5 <= high && lane < laneNames.length).map((lane) => [lane + 0.5, laneNames[lane]]);
  }

  const plot = new Plot("Heat map of I/O against time", true, {
    paint,
    yTicks,
    cursor: () => cursor,
    point: (x, y) => void moveCursor(plot.values([x, y])),
    step(right, down) {
      const [ns, lane] = cursor ?? plot.view.map(([low]) => low);
      plot.reveal(moveCursor([ns + right * grid.cellNs, lane + down * grid.cellLanes]));
    },
  });
  plot.view = plot.whole = [[data.startNs, data.startNs + data.columnNs * data.columns], [0, Math.max(1, laneNames.length)]];
  plot.finest = [data.columnNs * 16, 2 ** data.all[0]];
  plot.height = Math.min(320, Math.max(44, laneNames.length * 20));
  const measures = toggle("Measure", ["Time", "Bytes"], (index) => {
    measure = index;
    plot.draw();
  });
  section("Timeline", [plot.controls, hasTime && measures], plot.canvas, legend, line);
  follow(() => {
    cursor = null;
    fill(line);
    plot.draw();
  });
}
