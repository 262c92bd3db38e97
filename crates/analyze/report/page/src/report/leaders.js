// The costliest sites, files and calls of the selection, beside the timeline on which it is made.

import { follow } from "../address.js";
import { element, fill, tail } from "../dom.js";
import { selector } from "../finding.js";
import { bytes, duration } from "../format.js";
import { AMOUNTS, amountsIn } from "../heat.js";
import { text, wholeNs } from "../unpack.js";
import { data, hasFunctions, heatOf, membersOf } from "./data.js";
import { costsBy, selectedMembers } from "./query.js";
import { selection } from "./selection.js";

const LEADERS = 3;

/** @typedef {[amount: number, name: string, address?: string]} Leader */

/** @type {(title: string, format: (amount: number) => string, all: Leader[]) => HTMLElement} */
function leaderList(title, format, all) {
  const first = all.filter(([amount]) => amount > 0).sort((a, b) => b[0] - a[0]).slice(0, LEADERS);
  const rows = first.map(([amount, name, address]) => element("li", {}, element("span", {}, format(amount)), address ? selector(name, address) : tail(name)));
  return element("div", {}, element("h3", {}, title), element("ol", {}, ...rows));
}

function timedLeaders() {
  /** @type {(kind: "site" | "file") => Leader[]} */
  const members = (kind) => selectedMembers(kind).map(({ cost, name, address }) => [wholeNs(cost), name, address]);
  const callName = (/** @type {string[]} */ [name, layer, op]) => (hasFunctions ? name : `${layer} ${op}`);
  return [
    data.whyNoSites === null && leaderList("Sites that took longest", duration, members("site")),
    leaderList("Files that took longest", duration, members("file")),
    leaderList("Calls that took longest", duration, [...costsBy("call")].map(([call, cost]) => [wholeNs(cost), callName(data.calls[call].map(text))])),
  ];
}

/**
 * Counters cannot be cut at a time, so what was in a stretch is read from the maps.
 * @param {import("../plot.js").Range} stretch
 */
function estimatedLeaders(stretch) {
  const amounts = (/** @type {string} */ heat) => amountsIn(heatOf(heat), data.timeline, stretch);
  const moved = amounts(data.timeline.heat);
  return [
    data.whyNoSites === null && element("div"),
    leaderList("Files that took longest in it, estimated", duration, membersOf("file").map(({ heat, name, address }) => [amounts(heat)[AMOUNTS.ns], name, address])),
    leaderList("Bytes in it, estimated", bytes, [[moved[AMOUNTS.read], "read"], [moved[AMOUNTS.written], "written"], [moved[AMOUNTS.mpiio], "through MPI-IO"]]),
  ];
}

export function showLeaders() {
  const made = element("div", { class: "leaders" });
  const { hasActivity, isSpread } = data.timeline;
  follow(["only"], () => fill(made, ...(selection?.stretch && (hasActivity || isSpread) ? estimatedLeaders(selection.stretch) : timedLeaders())));
  return made;
}
