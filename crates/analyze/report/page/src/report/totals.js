// The head of the page: the verdict, and the totals of the selection.

import { follow } from "../address.js";
import { element, fill, statusLine } from "../dom.js";
import { bytes, count, counted, duration, rate, share } from "../format.js";
import { addToPage, jump, showSelected } from "../frame.js";
import { filterNotice, verdictCard } from "../opening.js";
import { addCost, text, wholeNs } from "../unpack.js";
import { data, isRank, membersOf, rankCount, wholeCost } from "./data.js";
import { earlierCallsNs, selectedEstimate } from "./estimates.js";
import { isLowerBound, restOf, selectedCost, selectedMembers, sumOf } from "./query.js";
import { selection, selectionCommand } from "./selection.js";

/**
 * @typedef {import("../unpack.js").Cost} Cost
 * @typedef {import("./estimates.js").Estimate} Estimate
 */

/** What a selection cannot have of an input that only counts its calls. @type {Record<string, string>} */
const COUNTER_CAVEATS = {
  time: "A file's counters are counted only if all its calls are in the stretch; ≈ is from the timeline. ",
  lane: "Files that the log sums over all ranks are not counted. ",
  object: "Counters do not say which calls an object caused; Layers has its own. ",
};

/** @type {(name: string, value: import("../dom.js").Child, below?: import("../dom.js").Child) => HTMLElement} */
const tile = (name, value, below = "") => element("div", {}, element("dt", {}, name), element("dd", {}, value), element("dd", { class: "note" }, below));

/** What stands before each sum. */
let atLeast = "";

/** A bound of 0 says nothing. @type {(value: number, format: (value: number) => string, sign?: string) => string} */
const bounded = (value, format, sign = atLeast) => (sign !== "" && value === 0 ? "–" : sign + format(value));

/** A figure with its exact value. @type {(key: string, value: number, format: (value: number) => string) => HTMLElement} */
const figure = (key, value, format) => element("span", { "data-total": key, "data-value": String(value), title: count(value) }, bounded(value, format));

/**
 * An estimate, above the sum that bounds it.
 * @type {(name: string, estimate: number, bound: HTMLElement, format: (value: number) => string) => HTMLElement}
 */
function estimateTile(name, estimate, bound, format) {
  const least = Number(bound.dataset.value);
  bound.hidden = least === 0;
  return tile(name, `≈ ${format(Math.max(estimate, least))}`, element("span", {}, bound, least === 0 ? "estimated" : " counted"));
}

/** The selection's cost without that of launchers. @param {Cost} cost */
const ranksPart = (cost) => addCost({ ...cost }, sumOf(selectedMembers("lane").filter((lane) => !isRank(lane.name)).map((lane) => lane.cost)), -1);

/** `null` unless the selection is spread over several ranks. @param {Cost} cost */
const rankMeanNs = (cost) => (rankCount < 2 || selection?.kind === "lane" ? null : wholeNs(ranksPart(cost)) / rankCount);

/** @type {(cost: Cost, estimate: Estimate | null) => HTMLElement} */
function timeTile(cost, estimate) {
  const [total, meanNs] = [figure("time", wholeNs(cost), duration), rankMeanNs(cost)];
  const mean = meanNs !== null && figure("mean", Math.round(meanNs), duration);
  if (estimate?.ns) return mean ? estimateTile("I/O time a rank", estimate.ns / rankCount, mean, duration) : estimateTile("I/O time", estimate.ns, total, duration);
  if (mean) return tile("I/O time a rank", mean, element("span", { class: atLeast && wholeNs(cost) === 0 ? "unsaid" : "" }, total, " in all"));
  return tile("I/O time", total, cost.sampled > 0 ? `${duration(cost.sampled)} outside calls` : "over all threads");
}

/** @type {(name: string, field: "read" | "written" | "mpiio", cost: Cost, estimate: Estimate | null) => HTMLElement} */
function bytesTile(name, field, cost, estimate) {
  const sum = figure(field, cost[field], bytes);
  if (estimate?.[field]) return estimateTile(name, estimate[field], sum, bytes);
  return tile(name, sum, selection && cost[field] > 0 ? `${share(cost[field] / wholeCost[field])} of all` : "");
}

/** @type {(cost: Cost, estimate: Estimate | null) => HTMLElement} */
function rateTile(cost, estimate) {
  /** @type {(moved: Cost | Estimate, ns: number) => string} */
  const over = ({ read, written }, ns) => (ns > 0 && read + written > 0 ? rate(((read + written) * 1e9) / ns) : "–");
  if (selection?.stretch) return tile("Rate", over(estimate ?? cost, selection.stretch[1] - selection.stretch[0]), estimate ? "estimated" : "over the stretch");
  if (selection === null && data.rate !== null) return tile("Rate", data.rate, "while it waited");
  const [meanNs, ofRanks] = [rankMeanNs(cost), ranksPart(cost)];
  if (!meanNs || ofRanks.read + ofRanks.written === 0) return tile("Rate", over(cost, wholeNs(cost)), "of one thread at work");
  // Ranks that took no part would shorten the mean. What is in no lane may be of any rank.
  const lanes = selectedMembers("lane");
  const ranks = restOf(lanes).calls > 0 ? rankCount : lanes.filter((lane) => isRank(lane.name)).length || rankCount;
  return tile("Rate", over(ofRanks, (meanNs * rankCount) / ranks), ranks > 1 ? `of ${count(ranks)} ranks at once` : "of one rank");
}

function filesTile() {
  if (selection === null) return tile("Files", count(data.members.file.total));
  const files = selectedMembers("file");
  return tile("Files", bounded(files.length, count, restOf(files).calls > 0 ? "≥ " : atLeast), `of ${count(data.members.file.total)}`);
}

/** What `--path` may keep that the page cannot tell. */
function pathExtras() {
  const hasRenames = data.calls.some(([, , op]) => ["rename", "link"].includes(text(op)));
  const lacksFiles = membersOf("file").length < data.members.file.total;
  return [hasRenames && "renames and links to it", lacksFiles && "files below it that the page lacks"].filter(Boolean);
}

/** What the totals are of, leading to the command. @type {(earlierNs: number) => import("../dom.js").Child[]} */
function scopeWords(earlierNs) {
  const earlier = earlierNs > 0 && element("b", { "data-earlier": String(earlierNs) }, `Earlier calls ran on in it for at least ${duration(earlierNs)}${rankCount > 1 ? " in all" : ""}. `);
  const caveat = data.isCounted && (atLeast !== "" || selection?.kind === "object") && COUNTER_CAVEATS[selection?.kind ?? ""];
  if (caveat) return [earlier, caveat];
  const extras = selection?.kind === "file" ? pathExtras() : [];
  const lead = extras.length > 0 ? `In a terminal, with any ${extras.join(", and ")}: ` : "The same in a terminal: ";
  return [selection?.kind === "time" && "Totals and tables are of the calls that began in the stretch. ", earlier, lead];
}

/** The totals in one line. @type {(cost: Cost, estimate: Estimate | null, earlierNs: number) => string} */
function briefTotals(cost, estimate, earlierNs) {
  const moved = (/** @type {"read" | "written"} */ field) => `${bytes(Math.max(cost[field], estimate?.[field] ?? 0))} ${field}`;
  if (estimate) return `about ${moved("read")} · ${moved("written")}`;
  if (atLeast !== "" && cost.calls === 0) return "no counters of its own";
  const ofAll = selection && wholeNs(wholeCost) > 0 ? ` (${share(wholeNs(cost) / wholeNs(wholeCost))})` : "";
  const meanNs = rankMeanNs(cost);
  const time = meanNs ? `${duration(meanNs)} a rank` : duration(wholeNs(cost));
  const calls = `${counted(cost.calls, "call")}${selection?.stretch ? " began" : ""}`;
  const earlier = earlierNs > 0 && `≥ ${duration(earlierNs)} in earlier calls`;
  return [`${atLeast && "at least "}${time}${ofAll}`, calls, earlier, moved("read"), moved("written")].filter(Boolean).join(" · ");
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
    const [estimate, earlierNs] = [selectedEstimate(), earlierCallsNs()];
    const failed = element("span", { class: cost.failed > 0 ? "" : "unsaid" }, figure("failed", cost.failed, count), " failed");
    fill(
      tiles,
      timeTile(cost, estimate),
      rateTile(cost, estimate),
      tile(selection?.stretch ? "Calls begun" : "Calls", figure("calls", cost.calls, count), failed),
      bytesTile("Read", "read", cost, estimate),
      bytesTile("Written", "written", cost, estimate),
      wholeCost.mpiio > 0 && bytesTile("Through MPI-IO", "mpiio", cost, estimate),
      filesTile(),
      tile("Gaps", gaps),
    );
    const invitation = "Choose a row, a frame or a stretch of the timeline, and every view narrows to it. ";
    fill(line, ...(selection ? [...scopeWords(earlierNs), selectionCommand()] : [invitation]));
    showSelected(selection, hasIo ? briefTotals(cost, estimate, earlierNs) : "");
  });
}
