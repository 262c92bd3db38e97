// Each rank's time, or each process's: a table from the slowest, and a bar for each in their order.

import { follow, toggleSelection } from "../address.js";
import { numberColumn } from "../columns.js";
import { colour, element } from "../dom.js";
import { bytes, count, counted, duration } from "../format.js";
import { absent } from "../frame.js";
import { wholeNs } from "../unpack.js";
import { costTable, isNarrowed } from "./costs.js";
import { data, isRank, laneNames, laneNoun, laneRow, membersOf, rankCount, wholeCost } from "./data.js";
import { selectedCost, sumOf } from "./query.js";
import { selection } from "./selection.js";

/** @typedef {import("./data.js").Member} Member */

/** With fewer, the table says it all. */
const LEAST_BARS = 12;

/** @type {{noun: string, of: (cost: import("../unpack.js").Cost) => number, format: (value: number) => string}[]} */
const BAR_MEASURES = [
  { noun: "time", of: wholeNs, format: duration },
  { noun: "bytes", of: (cost) => cost.read + cost.written, format: bytes },
];

/**
 * @param {() => Member[]} rows
 * @param {typeof BAR_MEASURES[number]} measure
 */
function laneBars(rows, { noun, of, format }) {
  const title = `The ${noun} of each ${laneNoun}`;
  const amount = (/** @type {Member} */ lane) => of(lane.cost);
  const canvas = element("canvas", { class: "bars", role: "img", "aria-label": title });
  let [width, height] = [0, 0];
  const draw = () => {
    const context = canvas.getContext("2d");
    if (!context || width === 0) return;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    context.scale(devicePixelRatio, devicePixelRatio);
    const [most, step] = [rows().reduce((ns, lane) => Math.max(ns, amount(lane)), 1), width / laneNames.length];
    /** @type {(lanes: Member[], kind: string, least: number) => void} */
    const bars = (lanes, kind, least) => {
      context.fillStyle = colour(kind);
      for (const lane of lanes) context.fillRect(Math.floor(laneRow(lane) * step), height, Math.max(least, Math.ceil(step) - (step > 4 ? 2 : 0)), (-amount(lane) / most) * height);
    };
    bars(rows(), "read", 1);
    if (selection?.kind === "lane") bars(selection.members, "write", 3);
  };
  /** The slowest of those under the pointer. @param {MouseEvent} event */
  const laneAt = (event) => {
    const [first, last] = [-1, 1].map((side) => Math.floor(((event.offsetX + side) / width) * laneNames.length));
    return rows().filter((lane) => laneRow(lane) >= first && laneRow(lane) <= last).sort((a, b) => amount(b) - amount(a)).at(0);
  };
  canvas.addEventListener("pointermove", (event) => {
    const lane = laneAt(event);
    canvas.title = lane ? `${lane.name}: ${format(amount(lane))}` : "";
  });
  canvas.addEventListener("click", (event) => {
    const lane = laneAt(event);
    if (lane) toggleSelection(lane.address);
  });
  new ResizeObserver(([{ contentRect }]) => {
    ({ width, height } = contentRect);
    draw();
  }).observe(canvas);
  addEventListener("themechange", draw);
  follow(["only"], draw);
  return element("div", {}, canvas, element("p", { class: "note ends" }, ...[laneNames[0], title, laneNames.at(-1) ?? ""].map((words) => element("span", {}, words))));
}

export function showRanks() {
  if (laneNames.length < 2) return;
  if (membersOf("lane").every((lane) => lane.cost.calls === 0 && data.isCounted)) return absent("Ranks", "The log has only the sum of these calls over all ranks.");
  /** @type {Member[]} */
  let shown = [];
  let medianNs = 0;
  // Counters give a rank with no record of its own no time, though it may have had some.
  const isPeer = (/** @type {Member} */ lane) => (rankCount === 0 || isRank(lane.name)) && (!data.isCounted || lane.cost.calls > 0);
  const peers = membersOf("lane").filter(isPeer);
  /** @param {Member[]} rows */
  function prepare(rows) {
    shown = rows;
    const costs = new Map(rows.map((lane) => [lane.position, lane.cost]));
    const listsIdle = rankCount > 0 && !data.isCounted;
    const times = peers.flatMap((lane) => costs.get(lane.position)?.ns ?? (listsIdle ? 0 : [])).sort((a, b) => a - b);
    // A median of a part of the ranks, or of a small part of their time, would mislead.
    const [listed, all] = [sumOf(costs.values()), isNarrowed("lane") ? selectedCost() : wholeCost];
    const hasAll = data.isCounted ? 2 * listed.ns >= all.ns : listed.calls >= all.calls;
    const isWhole = times.length > 0 && hasAll && membersOf("lane").length === laneNames.length;
    medianNs = isWhole ? Math.floor((times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2) : 0;
    const own = data.isCounted && peers.length < rankCount ? `${count(peers.length)} of ${counted(rankCount, "rank")} have a record of their own. ` : "";
    if (!isWhole || times.length < 2 || times.at(-1) === 0) return own;
    return `${own}${counted(times.length, laneNoun)} took ${duration(times[0])} to ${duration(times[times.length - 1])} in calls, with a median of ${duration(medianNs)}. `;
  }
  const toMedian = numberColumn("To median", "ratio", (/** @type {Member} */ lane) => (medianNs > 0 && isPeer(lane) ? lane.cost.ns / medianNs : null));
  // Counters may have most of a measure only in the records of shared files.
  const measure = BAR_MEASURES.find(({ of }) => of(sumOf(membersOf("lane").map((lane) => lane.cost))) > of(wholeCost) / 10);
  const after = peers.some((lane) => lane.cost.ns > 0) ? [toMedian] : [];
  const table = costTable("lane", rankCount > 0 ? "Ranks" : "I/O by process", laneNoun, { after, prepare });
  if (measure && laneNames.length >= LEAST_BARS) table.scroller.before(laneBars(() => shown, measure));
}
