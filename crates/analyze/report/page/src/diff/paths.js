// The differential flame graph: both runs' call paths as one tree, coloured by their change.

import { follow, toggle } from "../address.js";
import { swatch } from "../dom.js";
import { Flame } from "../flame.js";
import { bytes, count, duration } from "../format.js";
import { absent, section } from "../frame.js";
import { Frames, unpackTree } from "../frames.js";
import { remembered, unpackTable } from "../unpack.js";
import { signed } from "./changes.js";
import { changesOf, compared, comparedNs, selectedChange, wholeChange } from "./data.js";

const sideTrees = compared.sides.map((side) => unpackTree(side.tree));

const joinedFrames = remembered((/** @type {boolean} */ showsLibraries) => {
  const frames = new Frames();
  return { frames, leaves: sideTrees.map((tree) => frames.graft(tree, showsLibraries)) };
});

/**
 * The leaves of one run that are in the selection, each with its cost there.
 * @param {number} side
 * @returns {[number, import("../unpack.js").Cost][]}
 */
function selectedLeaves(side) {
  const [selected, { pathsByFile, files }] = [selectedChange(), compared.sides[side]];
  if (selected?.kind === "file") {
    return unpackTable(pathsByFile).filter(({ members }) => files[members[0]] === selected.position).map(({ members, cost }) => [members[1], cost]);
  }
  return sideTrees[side].leaves.flatMap(({ site, cost }, leaf) => (selected === null || site === selected.position ? [[leaf, cost]] : []));
}

/** Blue for what fell and red for what grew, the deeper the greater the change. @param {import("../frames.js").Frame} frame */
function changeColour({ weights: [before, after] }) {
  const part = Math.abs(after - before) / Math.max(1, before, after);
  return `color-mix(in srgb, var(--${after > before ? "grew" : "fell"}) ${Math.round(part * 100)}%, var(--library))`;
}

export function showChangedPaths() {
  if (compared.whyNoSites !== null) return absent("Call paths", compared.whyNoSites);
  const [frameKinds, kindsPressed] = toggle("frames", "Frames", ["My code", "All frames"]);
  const [widths, widthPressed] = toggle("run", "The run that gives the widths", ["Both", "Before", "After"]);
  const [measures, measurePressed] = toggle("width", "Measure", ["Time", "Calls", "Bytes"]);
  /** @param {import("../unpack.js").Cost} cost */
  const measure = (cost) => [comparedNs(cost), cost.calls, cost.read + cost.written][measurePressed()];
  const flame = new Flame({
    width: ({ weights: [before, after] }) => [before + after, before, after][widthPressed()],
    amount({ weights: [before, after] }) {
      const format = [duration, count, bytes][measurePressed()];
      return `${format(before)} → ${format(after)} (${signed(before, after, format)})`;
    },
    background: changeColour,
    address: (site) => changesOf("site")[site].address,
    help: "Bold frames are sites: choose one to narrow the page. Other frames zoom, and “all” leads out.",
  });
  const made = section("Call paths", [frameKinds, widths, measures], ...flame.parts);
  made.classList.add("changed");
  made.querySelector("h2")?.append(swatch("fell"), "less", swatch("grew"), "more");
  follow(["only", "frame", "frames", "run", "width"], () => {
    const { frames, leaves } = joinedFrames(kindsPressed() === 1);
    frames.clear();
    (selectedChange() ?? wholeChange).costs.forEach((total, side) => {
      for (const [leaf, cost] of selectedLeaves(side)) frames.weigh(leaves[side][leaf], measure(cost), side);
      frames.weighRest(measure(total), side);
    });
    flame.show(frames);
  });
}
