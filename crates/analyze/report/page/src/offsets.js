// Where in one file its reads and writes went, against time.

import { choice, follow } from "./choice.js";
import { data, fileName, laneNames, pairs, records, rounded, siteName } from "./data.js";
import { element, fill, note, readout, section } from "./dom.js";
import { bytes, count, duration, ticks } from "./format.js";
import { Plot, colour } from "./plot.js";

/** @param {number} file */
function transfersOf(file) {
  const [, startNs, tickNs, flat] = data.files[file][3];
  let tick = 0;
  return records(flat, 6).map(([step, offset, moved, isWrite, lane, site]) => {
    tick += step;
    return { ns: startNs + tick * tickNs, offset, moved: rounded(moved), isWrite, lane, site };
  });
}

/** The files that can be plotted under the choice, costliest first. */
function plottableFiles() {
  const ofSite = () => pairs.filter((pair) => pair.site === choice.site && pair.cost.read + pair.cost.written > 0);
  const files = choice.site === null ? data.files.map((_, file) => file) : ofSite().sort((a, b) => b.cost.ns - a.cost.ns).map((pair) => pair.file);
  return (choice.file === null ? files : [choice.file]).filter((file) => data.files[file][3][0] > 0);
}

/**
 * The range of some numbers, with a margin so that marks at its ends are whole.
 * @param {number[]} values
 * @returns {[number, number]}
 */
function paddedRange(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const margin = Math.max(1, (high - low) / 50);
  return [Math.max(0, low - margin), high + margin];
}

export function showOffsets() {
  if (data.whyNoEvents !== null) {
    section("Offsets", [], note(data.whyNoEvents)).classList.add("half");
    return;
  }
  /** @type {ReturnType<typeof transfersOf>} */
  let points = [];
  let cursor = -1;
  const [line, legend] = [readout(), note()];
  const picker = element("select", { "aria-label": "File to plot" });

  /** @param {number} index */
  function moveCursor(index) {
    cursor = Math.max(0, Math.min(index, points.length - 1));
    const { ns, offset, moved, isWrite, lane, site } = points[cursor];
    const from = site >= 0 ? `, ${siteName(site)}` : "";
    fill(line, `${isWrite ? "Wrote" : "Read"} ${bytes(moved)} at ${count(offset)}, ${duration(ns)} in; ${laneNames[lane]}${from}`);
    return [ns, offset];
  }

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const colours = [colour("read"), colour("write")];
    const [ink, size] = [colour("ink"), points.length > 500 ? 2 : 4];
    points.forEach(({ ns, offset, moved, isWrite, site }, index) => {
      const [x, top] = [plot.x(ns) - size / 2, plot.y(offset + moved)];
      const height = Math.max(size, plot.y(offset) - top);
      context.globalAlpha = choice.site === null || site === choice.site ? 1 : 0.12;
      context.fillStyle = colours[isWrite];
      context.fillRect(x, top - size / 2, size, height);
      if (index === cursor) {
        context.globalAlpha = 1;
        context.strokeStyle = ink;
        context.strokeRect(x - 3, top - size / 2 - 3, size + 6, height + 6);
      }
    });
  }

  /** @type {Plot} */
  const plot = new Plot("Offsets of one file against time", false, {
    paint,
    yTicks: () => ticks(...plot.view[1], 5, "bytes"),
    cursor: () => (cursor < 0 ? null : [points[cursor].ns, points[cursor].offset]),
    point(x, y) {
      const distances = points.map((point) => Math.hypot(plot.x(point.ns) - x, plot.y(point.offset + point.moved / 2) - y));
      moveCursor(distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0));
    },
    step: (right, down) => plot.reveal(moveCursor(cursor + right - down * 10)),
  });

  function showFile() {
    const file = Number(picker.value);
    points = picker.value === "" ? [] : transfersOf(file);
    cursor = -1;
    fill(line);
    picker.hidden = plot.canvas.hidden = plot.controls.hidden = points.length === 0;
    if (points.length === 0) {
      fill(legend, "No read or write with an offset, on a listed file.");
      return;
    }
    const total = data.files[file][3][0];
    const extent = total > points.length ? `A random sample of ${count(points.length)} of ${count(total)}.` : `All ${count(total)}.`;
    const [reads, writes] = ["read", "write"].map((kind) => element("span", { class: `key ${kind}` }));
    fill(legend, reads, "Reads", writes, `Writes. ${extent}`, choice.site !== null && " Other sites' are faint.");
    picker.title = fileName(file);
    plot.whole = [paddedRange(points.map((point) => point.ns)), paddedRange(points.flatMap((point) => [point.offset, point.offset + point.moved]))];
    plot.show(plot.whole);
  }

  picker.addEventListener("change", showFile);
  section("Offsets", [picker, plot.controls], plot.canvas, legend, line).classList.add("half");
  follow(() => {
    const lastTwo = (/** @type {number} */ file) => fileName(file).replace(/^.+(\/[^/]*\/[^/]*)$/, "…$1");
    fill(picker, ...plottableFiles().map((file) => element("option", { value: String(file) }, lastTwo(file))));
    showFile();
  });
}
