// The costliest sites, files and calls of the selection, beside the timeline on which it is made.

import { follow } from "../address.js";
import { element, fill, tail } from "../dom.js";
import { selector } from "../finding.js";
import { bytes, duration } from "../format.js";
import { AMOUNTS, amountsIn } from "../heat.js";
import { text, wholeNs } from "../unpack.js";
import { data, hasFunctions, heatOf, membersOf } from "./data.js";
import { costsBy, restOf, selectedMembers } from "./query.js";
import { selection } from "./selection.js";

const LEADERS = 3;

/** @typedef {[amount: number, name: string, address?: string]} Leader */

/** @type {(title: string, format: (amount: number) => string, all: Leader[]) => HTMLElement} */
function leaderList(title, format, all) {
  const first = all.filter(([amount]) => amount > 0).sort((a, b) => b[0] - a[0]).slice(0, LEADERS);
  const rows = first.map(([amount, name, address]) => element("li", {}, element("span", {}, format(amount)), address ? selector(name, address) : tail(name)));
  return element("div", {}, element("h3", {}, title), element("ol", {}, ...rows));
}

/** @type {(kind: "site" | "file", noun: string) => HTMLElement} */
function memberLeaders(kind, noun) {
  const members = selectedMembers(kind);
  const leaders = members.map(({ cost, name, address }) => /** @type {Leader} */ ([wholeNs(cost), name, address])).sort((a, b) => b[0] - a[0]);
  // The page has those that lead the whole run, and others may lead a part of it.
  const rest = restOf(members);
  const mayLack = selection !== null && rest.calls > 0 && wholeNs(rest) > (leaders[LEADERS - 1]?.[0] ?? 0);
  return leaderList(`${noun} that took longest${mayLack ? ", of those listed" : ""}`, duration, leaders);
}

function timedLeaders() {
  const callName = (/** @type {string[]} */ [name, layer, op]) => (hasFunctions ? name : `${layer} ${op}`);
  return [
    data.whyNoSites === null && memberLeaders("site", "Sites"),
    memberLeaders("file", "Files"),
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
