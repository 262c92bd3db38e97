// The costliest sites, files and calls of the selection, beside the timeline on which it is made.

import { follow } from "../address.js";
import { element, fill, tail } from "../dom.js";
import { selector } from "../finding.js";
import { bytes, duration } from "../format.js";
import { text, wholeNs } from "../unpack.js";
import { data, hasFunctions, heatOf, membersOf } from "./data.js";
import { hasCountedHeat, spentIn } from "./estimates.js";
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
  const stretch = selection?.stretch;
  const members = stretch ? membersOf(kind) : selectedMembers(kind);
  const leaders = members.map(({ cost, heat, name, address }) => /** @type {Leader} */ ([stretch ? spentIn(heat, stretch).ns : wholeNs(cost), name, address])).sort((a, b) => b[0] - a[0]);
  // The page has those that lead the whole run, and others may lead a part of it.
  const restNs = stretch ? leaders.reduce((left, [ns]) => left - ns, spentIn(data.timeline.heat, stretch).ns) : wholeNs(restOf(members));
  const isCut = stretch ? members.length < data.members[kind].total : selection !== null && restOf(members).calls > 0;
  const mayLack = isCut && restNs > (leaders[LEADERS - 1]?.[0] ?? 0);
  const isEstimate = stretch && (hasCountedHeat || members.some(({ heat }) => heatOf(heat).columnShift > data.timeShift));
  return leaderList(`${noun} that took longest${stretch ? " in it" : ""}${mayLack ? ", of those listed" : ""}${isEstimate ? ", estimated" : ""}`, duration, leaders);
}

function timedLeaders() {
  const callName = (/** @type {string[]} */ [name, layer, op]) => (hasFunctions ? name : `${layer} ${op}`);
  const title = selection?.stretch ? "Longest of the calls that began in it" : "Calls that took longest";
  return [
    data.whyNoSites === null && memberLeaders("site", "Sites"),
    memberLeaders("file", "Files"),
    leaderList(title, duration, [...costsBy("call")].map(([call, cost]) => [wholeNs(cost), callName(data.calls[call].map(text))])),
  ];
}

/**
 * Counters cannot be cut at a time, so what was in a stretch is read from the maps.
 * @param {import("../plot.js").Range} stretch
 */
function estimatedLeaders(stretch) {
  const { read, written, mpiio } = spentIn(data.timeline.heat, stretch);
  return [
    data.whyNoSites === null && element("div"),
    memberLeaders("file", "Files"),
    leaderList("Bytes in it, estimated", bytes, [[read, "read"], [written, "written"], [mpiio, "through MPI-IO"]]),
  ];
}

export function showLeaders() {
  const made = element("div", { class: "leaders" });
  follow(["only"], () => fill(made, ...(selection?.stretch && hasCountedHeat ? estimatedLeaders(selection.stretch) : timedLeaders())));
  return made;
}
