// The tables of sites, files, objects and spans.

import { textColumn } from "../columns.js";
import { absent } from "../frame.js";
import { text, wholeNs } from "../unpack.js";
import { costTable, factColumns, isNarrowed } from "./costs.js";
import { callTree, data, membersOf, rankCount } from "./data.js";
import { costsBy, sumOf } from "./query.js";

/**
 * The function that took most of each site's time in the selection. A site has none if the paths
 * that the page lacks could change the answer.
 * @param {import("./data.js").Member[]} sites
 */
function mainCalls(sites) {
  /** @type {Map<number, Map<string, import("../unpack.js").Cost[]>>} */
  const bySite = new Map(sites.map((site) => [site.position, new Map()]));
  for (const [leaf, cost] of costsBy("path")) {
    const { site, call } = callTree.leaves[leaf];
    const calls = bySite.get(site);
    calls?.set(call, [...(calls.get(call) ?? []), cost]);
  }
  return new Map(sites.map(({ position, cost }) => {
    const calls = [...(bySite.get(position) ?? [])].map(([name, costs]) => ({ name, ...sumOf(costs) }));
    const [first, second] = calls.sort((a, b) => b.ns - a.ns || b.calls - a.calls || wholeNs(b) - wholeNs(a));
    const unseenNs = cost.ns - sumOf(calls).ns;
    return [position, first && first.ns >= (second?.ns ?? 0) + unseenNs ? first.name : null];
  }));
}

export function showSites() {
  if (data.whyNoSites !== null) return absent("Sites", data.whyNoSites);
  /** @type {Map<number, string | null> | null} */
  let narrowed = null;
  /** @param {import("./data.js").Member} site */
  const mainCall = (site) => (narrowed ? (narrowed.get(site.position) ?? null) : text(Number(site.facts[0])));
  costTable("site", "Sites", "site", {
    after: [textColumn("Main call", 170, mainCall)],
    prepare(rows) {
      narrowed = isNarrowed("site") ? mainCalls(rows) : null;
      return "";
    },
  });
}

export function showFiles() {
  if (membersOf("file").length > 0) costTable("file", "Files", "file", { after: rankCount > 1 ? factColumns("file") : [] });
}

export function showObjects() {
  const prepare = () => "Each has the time and bytes of its own library's calls. ";
  if (membersOf("object").length > 0) costTable("object", "Objects", "object", { after: factColumns("object"), prepare });
}

export function showSpans() {
  const prepare = () => "A call counts for the innermost span around it. ";
  if (membersOf("span").length > 0) costTable("span", "I/O by span", "span", { after: factColumns("span"), prepare });
}
