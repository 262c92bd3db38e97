// Bandwidth and the heat map over one time axis, on which a stretch or a rank is selected.

import { follow, select, toggle, toggleSelection } from "../address.js";
import { Bandwidth } from "../bandwidth.js";
import { colour, element, fill, readout, statusLine, swatch } from "../dom.js";
import { bytes, count, counted, duration } from "../format.js";
import { absent, section } from "../frame.js";
import { AMOUNTS } from "../heat.js";
import { Plot } from "../plot.js";
import { data, heatOf, laneNames, laneNoun, laneRow, membersOf, rankCount, wholeCost } from "./data.js";
import { HeatMap, laneTicks } from "./heatmap.js";
import { showLeaders } from "./leaders.js";
import { selectStretch, selection, selectionCommand, stepNs } from "./selection.js";

const wholeHeat = heatOf(data.timeline.heat);
const selectedHeats = () => (selection?.members.length ? selection.members.map((member) => heatOf(member.heat)) : [wholeHeat]);
const selectedStretch = () => selection?.stretch ?? null;

/** @type {(amounts: number[], leastRow: number) => number} */
const heatSum = (amounts, leastRow) => wholeHeat.cells.reduce((sum, cell) => (cell.row < leastRow ? sum : amounts.reduce((more, at) => more + cell.amounts[at], sum)), 0);

const TIME_MEASURES = [
  { name: "Time in calls", amounts: [AMOUNTS.ns], format: duration },
  { name: "Faults, libraries", amounts: [AMOUNTS.sampled], format: duration },
];

/** What the heat map can show. Rows that have little of a measure, as counters leave them, would mislead. */
const HEAT_MEASURES = [
  ...TIME_MEASURES.sort((a, b) => heatSum(b.amounts, 0) - heatSum(a.amounts, 0)),
  { name: "Bytes", amounts: [AMOUNTS.read, AMOUNTS.written], format: bytes },
  { name: "MPI-IO", amounts: [AMOUNTS.mpiio], format: bytes },
].filter(({ amounts }) => heatSum(amounts, 0) > heatSum(amounts, -1) / 10);

/**
 * A plot on which dragging, and Shift with an arrow, select a stretch.
 * @param {string} label
 * @param {Pick<import("../plot.js").Hooks, "prepare" | "paint" | "point" | "press">} hooks
 * @param {() => number[]} strides How far an arrow moves in time, and down.
 */
function timePlot(label, hooks, strides) {
  /** @type {number[] | null} */
  let cursor = null;
  const point = (/** @type {number[]} */ values) => hooks.point((cursor = values));
  /** @type {Plot} */
  const plot = new Plot("zoom", `${label}. Shift and an arrow select a stretch`, {
    ...hooks,
    point,
    drag: ([range]) => selectStretch(range),
    focus: () => (selection?.stretch ? [selection.stretch] : cursor && [[cursor[0], cursor[0]]]),
    step(right, down, extend) {
      const [[ns, lane], [across, downwards]] = [cursor ?? [plot.view[0][0], 0], strides()];
      const [from, to] = selectedStretch() ?? [ns, ns];
      const more = right * Math.max(stepNs, across);
      if (extend && right !== 0) selectStretch(to + more > from ? [from, to + more] : [from + more, to], !selection?.stretch);
      const moved = [ns + right * across, lane + down * downwards];
      point(moved.map((value, axis) => Math.max(plot.whole[axis][0], Math.min(value, plot.whole[axis][1] - 0.5))));
      plot.reveal([cursor?.[0] ?? ns]);
    },
  });
  const { startNs, endNs, columnNs } = data.timeline;
  plot.whole = [[startNs, endNs], [0, Math.max(1, laneNames.length)]];
  plot.finest = [columnNs * 16];
  return plot;
}

/** @type {(line: HTMLElement, legend: HTMLElement) => Plot} */
function bandwidthPlot(line, legend) {
  /** @type {Bandwidth} */
  let rates;
  const plot = timePlot("Bandwidth against time", {
    prepare() {
      rates = new Bandwidth(selectedHeats(), data.timeline, plot);
      const isCoarse = rates.columns.count < 40 && !data.isCounted;
      const mpiio = wholeCost.mpiio > 0 ? [swatch("mpiio"), "Through MPI-IO"] : [];
      const more = isCoarse ? [" For finer ones: ", selectionCommand("--html detail.html")] : [];
      fill(legend, swatch("read"), "Read", swatch("write"), "Written", ...mpiio, `. A bar is the mean over ${duration(rates.columns.ns)}.`, ...more);
      return rates.scaleTo(rates.peak(selectedStretch()));
    },
    paint(context) {
      rates.paint(context);
      plot.markStretch(context, selectedStretch());
    },
    point: ([ns]) => fill(line, rates.describe(ns)),
    press: () => selection?.stretch && select(null),
  }, () => [rates.columns.ns, 0]);
  plot.setHeight(96);
  return plot;
}

/** @type {(line: HTMLElement, legend: HTMLElement, pressed: () => number) => Plot} */
function heatPlot(line, legend, pressed) {
  /** @type {HeatMap} */
  let map;
  /** @type {number[] | null} */
  let cursor = null;
  const plot = timePlot(`Heat map of each ${laneNoun} against time. Enter selects a row`, {
    prepare: () => laneTicks(plot.height),
    paint(context) {
      const { amounts, format } = HEAT_MEASURES[pressed()];
      if (selection?.members.length) {
        const others = new HeatMap([wholeHeat], amounts, plot);
        others.paint(context, others.peak(null), ["ghost", "line"]);
      }
      map = new HeatMap(selectedHeats(), amounts, plot, selection?.kind === "lane" ? laneRow(selection.members[0]) : null);
      const peak = map.peak(selectedStretch());
      map.paint(context, peak, ["cold", "hot"]);
      plot.markStretch(context, selectedStretch());
      if (cursor && plot.canvas.matches(":hover, :focus-visible")) {
        const { times, lanes } = map.cell(cursor);
        const [[x0, x1], [y0, y1]] = [times.map((ns) => plot.x(ns)), lanes.map((lane) => plot.y(lane))];
        context.strokeStyle = colour("write");
        context.strokeRect(x0, y0, x1 - x0, y1 - y0);
      }
      const rows = map.lanes > 1 ? `${count(map.lanes)} of the ${counted(rankCount || laneNames.length, laneNoun)}` : `one ${laneNoun}`;
      const most = element("span", { "data-value": String(peak), "data-cell": String(map.columns.ns * map.lanes) }, format(peak));
      fill(legend, "0", swatch("ramp"), most, `. A cell sums ${duration(map.columns.ns)} of ${rows}.`);
    },
    point(values) {
      cursor = [values[0], Math.min(values[1], laneNames.length - 0.5)];
      const { sum, times, lanes } = map.cell(cursor);
      const whose = laneNames[lanes[0]] + (lanes[1] - lanes[0] > 1 ? ` to ${laneNames[lanes[1] - 1]}` : "");
      fill(line, `${whose}, at ${duration(times[0])}: ${sum > 0 ? HEAT_MEASURES[pressed()].format(sum) : "none"}`);
    },
    press() {
      const lane = membersOf("lane").find((it) => laneRow(it) === Math.floor(cursor?.[1] ?? -1));
      if (lane) toggleSelection(lane.address);
    },
  }, () => [map.columns.ns, map.lanes]);
  plot.growsDown = true;
  plot.setHeight(Math.min(256, Math.max(24, laneNames.length * 18)));
  plot.canvas.addEventListener("pointerleave", () => plot.draw());
  return plot;
}

/** How far the plots can be trusted, for an input without the times of its calls. */
function timelineSource() {
  const { hasActivity, isSpread } = data.timeline;
  const lack = HEAT_MEASURES.length > 0 ? "Files that the log sums over all ranks are in no row." : "There is no heat map, as the log sums its main files over all ranks.";
  const undivided = wholeHeat.cells[0].row < 0 ? ` ${lack}` : "";
  const spread = "each file's counters, spread evenly from its first transfer to its last, or to the end of its syncs.";
  if (hasActivity) return `From the log's own heat map.${isSpread ? ` With a file selected, an estimate: ${spread}` : ""}`;
  return isSpread ? `An estimate: ${spread}${undivided}` : "";
}

export function showTimeline() {
  if (wholeHeat.cells.length === 0) return absent("Timeline", data.whyNoEvents ?? "No call has a time.");
  const [line, rateLegend, heatLegend] = [readout(), statusLine(), statusLine()];
  const [measures, pressed] = toggle("heat", "Measure of the heat map", HEAT_MEASURES.map((measure) => measure.name));
  const hasBytes = heatSum([AMOUNTS.read, AMOUNTS.written, AMOUNTS.mpiio], -1) > 0;
  const plots = [
    ...(hasBytes || HEAT_MEASURES.length === 0 ? [{ plot: bandwidthPlot(line, rateLegend), legend: rateLegend }] : []),
    ...(HEAT_MEASURES.length > 0 ? [{ plot: heatPlot(line, heatLegend, pressed), legend: heatLegend }] : []),
  ];
  section(
    "Timeline",
    [plots[0].plot.zoomButtons(), HEAT_MEASURES.length > 1 && measures],
    timelineSource() !== "" && element("p", { class: "note" }, timelineSource()),
    ...plots.flatMap(({ plot, legend }) => [plot.canvas, legend]),
    line,
    showLeaders(),
  );
  follow(["only", "heat"], () => {
    fill(line, `Drag to select a stretch${HEAT_MEASURES.length > 0 ? `, or click a row for its ${laneNoun}` : ""}. + zooms to the stretch.`);
    for (const { plot } of plots) plot.draw();
  });
}
