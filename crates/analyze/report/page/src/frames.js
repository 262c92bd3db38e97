// The tree behind a flame graph. It is built once, and weighed again for each selection.

import { Numbers, text } from "./unpack.js";

const FRAME_KINDS = ["user", "library", "site", "call"];

/**
 * @typedef {{nodes: import("./unpack.js").Packed, leaves: import("./unpack.js").Packed}} PackedTree
 * @typedef {{name: string, file: string, kind: string, site: number}} Step
 * @typedef {Step & {parent: Frame | null, children: Map<string, Frame>, id: number, depth: number, weights: number[]}} Frame
 */

/** @param {PackedTree} packed */
export function unpackTree(packed) {
  const nodes = new Numbers(packed.nodes).rest((numbers) => ({
    parent: numbers.position(),
    name: text(numbers.next()),
    file: text(numbers.next()),
    kind: FRAME_KINDS[numbers.next()],
    site: numbers.position(),
  }));
  /** Each node's site, or that of a caller. @type {number[]} */
  const sites = [];
  for (const { site, parent } of nodes) sites.push(site >= 0 ? site : (sites[parent] ?? -1));
  const leaves = new Numbers(packed.leaves).rest((numbers) => {
    const node = numbers.next();
    return { node, call: nodes[node].name, site: sites[node], cost: numbers.cost() };
  });
  return { nodes, leaves };
}

export class Frames {
  /** @type {Frame[]} */
  all = [];
  root = this.child(null, { name: "all" });

  /**
   * Frames are matched without their folder, and sites by their position, so that two builds share them.
   * @param {Frame | null} parent
   * @param {Partial<Step> & {name: string}} step
   */
  child(parent, { name, file = "", kind = "library", site = -1 }) {
    const key = site >= 0 ? String(site) : `${name}\n${file.slice(file.lastIndexOf("/") + 1)}`;
    const known = parent?.children.get(key);
    if (known) return Object.assign(known, { name, file });
    /** @type {Frame} */
    const frame = { name, file, kind, site, parent, children: new Map(), id: this.all.length, depth: parent ? parent.depth + 1 : 0, weights: [0, 0] };
    parent?.children.set(key, frame);
    this.all.push(frame);
    return frame;
  }

  /**
   * Gives the frame of each leaf.
   * @param {ReturnType<typeof unpackTree>} tree
   * @param {boolean} showsLibraries
   */
  graft({ nodes, leaves }, showsLibraries) {
    /** @type {Frame[]} */
    const frames = [];
    for (const node of nodes) {
      const parent = frames[node.parent] ?? this.root;
      frames.push(showsLibraries || node.kind !== "library" ? this.child(parent, node) : parent);
    }
    return leaves.map((leaf) => frames[leaf.node]);
  }

  clear() {
    for (const frame of this.all) frame.weights.fill(0);
  }

  /**
   * @param {Frame} leaf
   * @param {number} weight
   * @param {number} side Which run, where two are compared.
   */
  weigh(leaf, weight, side = 0) {
    for (let /** @type {Frame | null} */ frame = leaf; frame; frame = frame.parent) frame.weights[side] += weight;
  }

  /**
   * Gives what the paths lack of a run's total a frame of its own.
   * @param {number} total
   * @param {number} side
   */
  weighRest(total, side = 0) {
    // Samples are rounded one by one.
    const rest = total - this.root.weights[side];
    if (rest > total * 1e-4) this.weigh(this.child(this.root, { name: "(minor paths, and calls without a stack)" }), rest, side);
  }
}
