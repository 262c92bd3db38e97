// The flame graph of the selection.

import { follow, toggle } from "../address.js";
import { Flame } from "../flame.js";
import { bytes, duration, share } from "../format.js";
import { section } from "../frame.js";
import { Frames } from "../frames.js";
import { remembered, wholeNs } from "../unpack.js";
import { callTree, data, membersOf } from "./data.js";
import { costsBy, selectedCost, selectedMembers } from "./query.js";

const framesFor = remembered((/** @type {boolean} */ showsLibraries) => {
  const frames = new Frames();
  const leaves = frames.graft(callTree, showsLibraries);
  const unknown = frames.child(frames.root, { name: "(callers that the page has no room for)" });
  return { frames, leaves, sites: membersOf("site").map(({ name, position }) => frames.child(unknown, { name, kind: "site", site: position })) };
});

export function showPaths() {
  if (data.whyNoSites !== null) return;
  const [frameKinds, kindsPressed] = toggle("frames", "Frames", ["My code", "All frames"]);
  const [measures, measurePressed] = toggle("width", "Measure", ["Time", "Bytes"]);
  /** @param {import("../unpack.js").Cost} cost */
  const measure = (cost) => (measurePressed() === 0 ? wholeNs(cost) : cost.read + cost.written);
  const flame = new Flame({
    width: (frame) => frame.weights[0],
    amount: ({ weights: [weight] }) => `${[duration, bytes][measurePressed()](weight)} (${share(Math.min(1, weight / Math.max(1, total)))})`,
    address: (site) => membersOf("site")[site].address,
    help: "Orange frames are sites: choose one to narrow the page. Other frames zoom, and “all” leads out.",
  });
  let total = 0;
  section("Call paths", [frameKinds, measures], ...flame.parts);
  follow(["only", "frame", "frames", "width"], () => {
    const { frames, leaves, sites } = framesFor(kindsPressed() === 1);
    const drawn = sites.map(() => 0);
    frames.clear();
    for (const [leaf, cost] of costsBy("path")) {
      frames.weigh(leaves[leaf], measure(cost));
      if (callTree.leaves[leaf].site >= 0) drawn[callTree.leaves[leaf].site] += measure(cost);
    }
    for (const { position, cost } of selectedMembers("site")) {
      if (drawn[position] < measure(cost) * 0.9999) frames.weigh(sites[position], measure(cost) - drawn[position]);
    }
    frames.weighRest(measure(selectedCost()));
    total = frames.root.weights[0];
    flame.show(frames);
  });
}
