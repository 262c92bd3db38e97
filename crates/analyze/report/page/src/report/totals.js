// The head of the page: the verdict, and the totals of the selection.

import { follow } from "../address.js";
import { element, fill, statusLine } from "../dom.js";
import { bytes, count, counted, duration, rate, share } from "../format.js";
import { addToPage, jump, showSelected } from "../frame.js";
import { AMOUNTS, amountsIn } from "../heat.js";
import { filterNotice, verdictCard } from "../opening.js";
import { wholeNs } from "../unpack.js";
import { data, heatOf, isRank, rankCount, wholeCost } from "./data.js";
import { isLowerBound, restOf, selectedCost, selectedMembers, sumOf } from "./query.js";
import { selection, selectionCommand } from "./selection.js";

/** What a selection cannot have of an input that only counts its calls. @type {Record<string, string>} */
const COUNTER_CAVEATS = {
  time: "A file's counters are here only if all its calls are in the stretch. ",
  lane: "Files that the log sums over all ranks are not here. ",
  object: "Counters do not say which calls an object caused; Layers has its own. ",
};

/** @type {(name: string, value: import("../dom.js").Child, below?: import("../dom.js").Child) => HTMLElement} */
const tile = (name, value, below = "") => element("div", {}, element("dt", {}, name), element("dd", {}, value), element("dd", { class: "note" }, below));

/** What stands before each sum. */
let atLeast = "";

/** A figure with its exact value. @type {(key: string, value: number, format: (value: number) => string) => HTMLElement} */
const figure = (key, value, format) => element("span", { "data-total": key, "data-value": String(value), title: count(value) }, atLeast + format(value));

/** The bytes that the timeline has in the selected stretch, where the sums lack some. */
function estimatedBytes() {
  const { heat, hasActivity, isSpread } = data.timeline;
  if (!selection?.stretch || atLeast === "" || !(hasActivity || isSpread)) return null;
  const amounts = amountsIn(heatOf(heat), data.timeline, selection.stretch);
  return { read: amounts[AMOUNTS.read], written: amounts[AMOUNTS.written], mpiio: amounts[AMOUNTS.mpiio] };
}

/** `null` unless the selection is spread over several ranks. @param {import("../unpack.js").Cost} cost */
function rankMeanNs(cost) {
  if (rankCount < 2 || selection?.kind === "lane") return null;
  const others = selectedMembers("lane").filter((lane) => !isRank(lane.name));
  return (wholeNs(cost) - wholeNs(sumOf(others.map((lane) => lane.cost)))) / rankCount;
}

/** @param {import("../unpack.js").Cost} cost */
function timeTile(cost) {
  const [total, meanNs] = [figure("time", wholeNs(cost), duration), rankMeanNs(cost)];
  if (meanNs !== null) return tile("I/O time a rank", figure("mean", Math.round(meanNs), duration), element("span", {}, total, " in all"));
  return tile("I/O time", total, cost.sampled > 0 ? `${duration(cost.sampled)} outside calls` : "over all threads");
}

/** @param {import("../unpack.js").Cost} cost */
function rateTile(cost) {
  const estimate = estimatedBytes();
  const { read, written } = estimate ?? cost;
  const over = (/** @type {number} */ ns) => (ns > 0 && read + written > 0 ? rate(((read + written) * 1e9) / ns) : "–");
  if (selection?.stretch) return tile("Rate", over(selection.stretch[1] - selection.stretch[0]), estimate ? "estimated" : "over the stretch");
  if (selection === null && data.rate !== null) return tile("Rate", data.rate, "while it waited");
  return tile("Rate", over(wholeNs(cost)), "of one thread at work");
}

function filesTile() {
  if (selection === null) return tile("Files", count(data.members.file.total));
  const files = selectedMembers("file");
  return tile("Files", `${restOf(files).calls > 0 ? "≥ " : atLeast}${count(files.length)}`, `of ${count(data.members.file.total)}`);
}

export function showTotals() {
  const [tiles, line] = [element("dl", { class: "tiles" }), statusLine()];
  const hasIo = data.whyEmpty === null;
  const parts = hasIo ? [tiles, line] : [element("p", {}, data.whyEmpty)];
  addToPage(element("header", {}, element("h1", { title: data.opening.title }, data.opening.title), filterNotice(), verdictCard(data.opening), ...parts));
  const gaps = element("span", { class: data.gaps.count > 0 ? "alert" : "good" }, jump(count(data.gaps.count), "gaps"));
  follow(["only"], () => {
    const cost = selectedCost();
    atLeast = isLowerBound() ? "≥ " : "";
    const estimate = estimatedBytes();
    const part = (/** @type {"read" | "written" | "mpiio"} */ field) => {
      if (estimate) return `about ${bytes(estimate[field])}`;
      return selection && cost[field] > 0 ? `${share(cost[field] / wholeCost[field])} of all` : "";
    };
    const failed = element("span", { class: cost.failed > 0 ? "" : "unsaid" }, figure("failed", cost.failed, count), " failed");
    fill(
      tiles,
      timeTile(cost),
      rateTile(cost),
      tile("Calls", figure("calls", cost.calls, count), failed),
      tile("Read", figure("read", cost.read, bytes), part("read")),
      tile("Written", figure("written", cost.written, bytes), part("written")),
      wholeCost.mpiio > 0 && tile("Through MPI-IO", figure("mpiio", cost.mpiio, bytes), part("mpiio")),
      filesTile(),
      tile("Gaps", gaps),
    );
    const caveat = data.isCounted && (atLeast !== "" || selection?.kind === "object") && COUNTER_CAVEATS[selection?.kind ?? ""];
    const invitation = "Choose a row, a frame or a stretch of the timeline, and every view narrows to it. ";
    fill(line, selection ? caveat || "The same in a terminal: " : invitation, selection && selectionCommand());
    const ofAll = selection && wholeNs(wholeCost) > 0 ? ` (${share(wholeNs(cost) / wholeNs(wholeCost))})` : "";
    const meanNs = rankMeanNs(cost);
    const time = meanNs ? `${duration(meanNs)} a rank` : duration(wholeNs(cost));
    const moved = [(estimate ?? cost).read, (estimate ?? cost).written].map(bytes);
    const start = estimate ? "about" : `${atLeast && "at least "}${time}${ofAll} · ${counted(cost.calls, "call")} ·`;
    showSelected(selection, hasIo ? `${start} ${moved[0]} read · ${moved[1]} written` : "");
  });
}
