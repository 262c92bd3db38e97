// The flame graph: callers above, and the I/O call at the bottom.

import { choice, choose, chosenCost, follow } from "./choice.js";
import { data, records, text } from "./data.js";
import { button, element, fill, note, readout, section, toggle } from "./dom.js";
import { bytes, duration, share } from "./format.js";

const ROW_PIXELS = 22;
/** Narrower frames are drawn only once zoomed into. */
const NARROWEST = 0.002;
const FRAME_KINDS = ["user", "library", "site", "call"];

const callNodes = records(data.nodes, 5).map(([parent, name, place, kind, site]) => ({
  parent,
  name: text(name),
  place: text(place),
  kind: FRAME_KINDS[kind],
  site,
}));
const callLeaves = records(data.leaves, 4).map(([node, file, ns, moved]) => ({ node, file, weights: [ns, moved] }));

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} place
 * @property {string} kind
 * @property {number} site
 * @property {number} weight
 * @property {Frame | null} parent
 * @property {Map<string, Frame>} children
 */

/**
 * @param {Frame | null} parent
 * @param {{name: string, place?: string, kind?: string, site?: number}} node
 */
function childFrame(parent, { name, place = "", kind = "library", site = -1 }) {
  const key = `${name}\n${place}\n${site}`;
  /** @type {Frame} */
  const frame = parent?.children.get(key) ?? { name, place, kind, site, weight: 0, parent, children: new Map() };
  parent?.children.set(key, frame);
  return frame;
}

/**
 * The tree of the chosen events.
 * @param {number} measure 0 for time, 1 for bytes.
 * @param {boolean} showsLibraries
 */
function chosenTree(measure, showsLibraries) {
  const root = childFrame(null, { name: "all" });
  for (const { node, file, weights } of callLeaves) {
    if (weights[measure] === 0 || (choice.file !== null && file !== choice.file)) continue;
    const path = [];
    for (let at = node; at >= 0; at = callNodes[at].parent) {
      if (showsLibraries || callNodes[at].kind !== "library") path.push(callNodes[at]);
    }
    if (choice.site !== null && !path.some((frame) => frame.site === choice.site)) continue;
    let frame = root;
    root.weight += weights[measure];
    for (const step of path.reverse()) {
      frame = childFrame(frame, step);
      frame.weight += weights[measure];
    }
  }
  const cost = chosenCost();
  const whole = measure === 0 ? (cost.ns ?? 0) : cost.read + cost.written;
  if (whole > root.weight) {
    childFrame(root, { name: "(minor paths, and calls without a stack)" }).weight = whole - root.weight;
    root.weight = whole;
  }
  return root;
}

export function showFlame() {
  let [measure, showsLibraries] = [0, false];
  let root = childFrame(null, { name: "" });
  /** @type {Map<Frame, HTMLButtonElement>[]} */
  let rows = [];
  const graph = element("div", { class: "flame" });
  const line = readout();

  /**
   * @param {Frame} frame
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   */
  function place(frame, depth, left, width) {
    const amount = measure === 0 ? duration(frame.weight) : bytes(frame.weight);
    const words = `${amount} (${share(frame.weight / root.weight)}) ${frame.name} ${frame.place}`;
    const act = () => {
      if (frame.site >= 0) choose("site", frame.site);
      else layOut(frame);
      focusFrame(rows[depth]?.get(frame) ?? rows[0]?.get(root));
    };
    const made = button(frame.name, act, { class: frame.kind, title: words, "aria-label": words, tabindex: "-1" });
    Object.assign(made.style, { top: `${depth * ROW_PIXELS}px`, left: `${left * 100}%`, width: `${width * 100}%` });
    for (const type of ["pointerenter", "focus"]) made.addEventListener(type, () => fill(line, words));
    made.addEventListener("keydown", (event) => moveFocus(event, frame, depth));
    (rows[depth] ??= new Map()).set(frame, made);
  }

  /** @param {Frame} zoomed */
  function layOut(zoomed) {
    rows = [];
    const callers = [];
    for (let frame = zoomed.parent; frame; frame = frame.parent) callers.unshift(frame);
    callers.forEach((frame, depth) => place(frame, depth, 0, 1));
    /** @type {(frame: Frame, depth: number, left: number) => void} */
    const descend = (frame, depth, left) => {
      place(frame, depth, left, frame.weight / zoomed.weight);
      let edge = left;
      for (const child of [...frame.children.values()].sort((a, b) => b.weight - a.weight)) {
        if (child.weight / zoomed.weight < NARROWEST) break;
        descend(child, depth + 1, edge);
        edge += child.weight / zoomed.weight;
      }
    };
    if (zoomed.weight > 0) descend(zoomed, callers.length, 0);
    fill(graph, ...rows.flatMap((row) => [...row.values()]));
    graph.style.height = `${rows.length * ROW_PIXELS}px`;
    rows[0]?.get(root)?.setAttribute("tabindex", "0");
    const nothing = measure === 0 ? "These calls have no measured time." : "These calls moved no bytes.";
    fill(line, rows.length > 0 ? "Orange frames are sites: choose one to narrow the page. Other frames zoom. Arrow keys move." : nothing);
  }

  /** @param {HTMLElement | undefined} target */
  function focusFrame(target) {
    if (!target) return;
    graph.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    target.tabIndex = 0;
    target.focus();
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Frame} frame
   * @param {number} depth
   */
  function moveFocus(event, frame, depth) {
    const beside = [...rows[depth].keys()];
    /** @type {Record<string, [number, Frame | null | undefined]>} */
    const moves = {
      ArrowUp: [depth - 1, frame.parent],
      ArrowDown: [depth + 1, [...(rows[depth + 1]?.keys() ?? [])].find((below) => below.parent === frame)],
      ArrowLeft: [depth, beside[beside.indexOf(frame) - 1]],
      ArrowRight: [depth, beside[beside.indexOf(frame) + 1]],
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const [row, target] = moves[event.key];
    if (target) focusFrame(rows[row].get(target));
  }

  function redraw() {
    root = chosenTree(measure, showsLibraries);
    layOut(root);
  }

  if (data.whyNoSites !== null) {
    section("Call paths", [], note(data.whyNoSites));
    return;
  }
  const frames = toggle("Frames", ["My code", "All frames"], (index) => {
    showsLibraries = index === 1;
    redraw();
  });
  const measures = toggle("Measure", ["Time", "Bytes"], (index) => {
    measure = index;
    redraw();
  });
  section("Call paths", [frames, measures], element("div", { class: "scroll" }, graph), line);
  follow(redraw);
}
