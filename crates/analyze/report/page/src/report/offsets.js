// Where in one file its reads and writes went, against time.

import { follow, navigate, setting } from "../address.js";
import { command, shellWord } from "../command.js";
import { colour, element, fill, readout, statusLine, swatch } from "../dom.js";
import { bytes, count, counted, duration, ticks } from "../format.js";
import { absent, section } from "../frame.js";
import { Plot } from "../plot.js";
import { Numbers, remembered, rounded, wholeNs } from "../unpack.js";
import { data, laneNames, laneRow, membersOf } from "./data.js";
import { selectedMembers } from "./query.js";
import { selection, selectionCommand } from "./selection.js";

const MAX_CHOICES = 30;
/** A file with fewer transfers shows no pattern, so it comes after the others. */
const LEAST_POINTS = 2;

/** How many transfers a file has, and how many of them the page has. */
const transferCounts = data.transfers.map((packed) => {
  const numbers = new Numbers(packed);
  return { all: numbers.next(), kept: numbers.next() };
});

const transfersOf = remembered((/** @type {number} */ file) => {
  const numbers = new Numbers(data.transfers[file]);
  const [, , firstNs, tickNs] = [numbers.next(), numbers.next(), numbers.next(), numbers.next()];
  let ns = firstNs;
  return numbers.rest(() => {
    ns += numbers.next() * tickNs;
    const [offset, size, lane] = [numbers.next(), numbers.next(), numbers.next()];
    return { ns, offset, moved: rounded(Math.floor(size / 2)), isWrite: size % 2, lane, site: numbers.position(), object: numbers.position(), span: numbers.position() };
  });
});

/** @param {ReturnType<typeof transfersOf>[number]} point */
function isSelectedTransfer(point) {
  if (selection === null || selection.kind === "file") return true;
  if (selection.kind === "lane") return point.lane === laneRow(selection.members[0]);
  if (selection.kind === "time") return selection.stretch !== null && point.ns >= selection.stretch[0] && point.ns < selection.stretch[1];
  return selection.has(point[selection.kind]);
}

/** The files of the selection that are worth plotting, costliest first. */
function plottableFiles() {
  const files = selectedMembers("file").filter(({ position, cost }) => transferCounts[position].kept > 0 && cost.read + cost.written > 0);
  const points = (/** @type {import("./data.js").Member} */ file) => Math.min(transferCounts[file.position].kept, LEAST_POINTS);
  return files.sort((a, b) => points(b) - points(a) || wholeNs(b.cost) - wholeNs(a.cost));
}

/** The shortest ends that tell these paths apart. @param {string[]} paths */
function distinctEnds(paths) {
  return paths.map((path) => {
    const parts = path.split("/");
    const ends = parts.map((_, index) => parts.slice(-index - 1).join("/"));
    return ends.find((end) => !paths.some((other) => other !== path && other.endsWith(`/${end}`))) ?? path;
  });
}

/**
 * The range of some numbers, with a margin so that marks at its ends are whole.
 * @param {number[]} values
 * @returns {[number, number]}
 */
function paddedRange(values) {
  if (values.length === 0) return [0, 1];
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const margin = Math.ceil(Math.max(1, (high - low) / 50));
  return [Math.max(0, low - margin), high + margin];
}

export function showOffsets() {
  if (!transferCounts.some(({ kept }) => kept > 0)) return absent("Offsets", data.whyNoEvents ?? "No read or write of a listed file has an offset.");
  /** @type {ReturnType<typeof transfersOf>} */
  let points = [];
  let cursor = -1;
  const [line, legend] = [readout(), statusLine()];
  const picker = element("select", { "aria-label": "File to plot" });

  /** @param {number} index */
  function moveCursor(index) {
    cursor = Math.min(Math.max(0, index), points.length - 1);
    if (cursor < 0) return [];
    const { ns, offset, moved, isWrite, lane, site } = points[cursor];
    const from = site >= 0 ? `, ${membersOf("site")[site].name}` : "";
    fill(line, `${isWrite ? "Wrote" : "Read"} ${bytes(moved)} at ${count(offset)}, ${duration(ns)} in; ${laneNames[lane]}${from}`);
    return [ns, offset];
  }

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const size = points.length > 500 ? 2 : 4;
    /** @type {(point: typeof points[number]) => [number, number, number, number]} */
    const box = ({ ns, offset, moved }) => [plot.x(ns) - size / 2, plot.y(offset + moved) - size / 2, size, Math.max(size, plot.y(offset) - plot.y(offset + moved))];
    const kinds = points.map((point) => (isSelectedTransfer(point) ? 1 + point.isWrite : 0));
    ["other", "read", "write"].forEach((name, kind) => {
      context.fillStyle = colour(name);
      points.forEach((point, index) => kinds[index] === kind && context.fillRect(...box(point)));
    });
    if (cursor < 0) return;
    const [x, y, width, height] = box(points[cursor]);
    context.strokeStyle = colour("ink");
    context.strokeRect(x - 3, y - 3, width + 6, height + 6);
  }

  /** @type {Plot} */
  const plot = new Plot("offsets", "Offsets of one file against time", {
    paint,
    prepare: () => ticks(...plot.view[1], 5, "bytes"),
    focus: () => (cursor < 0 ? null : [points[cursor].ns, points[cursor].offset].map((value) => [value, value])),
    point([ns, offset]) {
      const distances = points.map((point) => Math.hypot(plot.x(point.ns) - plot.x(ns), plot.y(point.offset + point.moved / 2) - plot.y(offset)));
      moveCursor(distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0));
    },
    step: (right, down) => plot.reveal(moveCursor(cursor + right - down * 10)),
  });
  plot.finest = [1, 1];
  plot.setHeight(200);

  picker.addEventListener("change", () => navigate({ plot: picker.value, offsets: null }));
  section("Offsets", [picker, plot.zoomButtons()], plot.canvas, legend, line).classList.add("half");
  follow(["only", "plot"], () => {
    const all = plottableFiles();
    const files = all.slice(0, MAX_CHOICES);
    const file = files.find((it) => it.name === setting("plot")) ?? files.at(0);
    const labels = distinctEnds(files.map((it) => it.name));
    const more = all.length > files.length && element("option", { disabled: "" }, `For ${count(all.length - files.length)} more, select one under Files`);
    fill(picker, ...files.map((it, index) => element("option", { value: it.name }, labels[index])), more);
    picker.value = picker.title = file?.name ?? "";
    [points, cursor] = [file ? transfersOf(file.position) : [], -1];
    fill(line, file ? "Drag to zoom." : "");
    if (file) {
      const total = transferCounts[file.position].all;
      const extent = total > points.length ? `A random ${count(points.length)} of ${count(total)}` : `All ${counted(total, "transfer")}`;
      const others = points.every(isSelectedTransfer) ? "." : ", grey outside the selection.";
      fill(legend, swatch("read"), "Reads", swatch("write"), `Writes. ${extent}${others} `, total > points.length && command("events", [["--path", shellWord(file.name)]]));
    } else {
      fill(legend, "The page has no read or write of the selection with an offset: ", selectionCommand("", "events"));
    }
    plot.whole = [paddedRange(points.map((point) => point.ns)), paddedRange(points.flatMap((point) => [point.offset, point.offset + point.moved]))];
    plot.draw();
  });
}
