// A flame graph: callers above, and the I/O call at the bottom.

import { navigate, select, setting } from "./address.js";
import { button, element, fill, readout, tail } from "./dom.js";

const FRAME_PIXELS = 22;
const FRAME_ROWS_IN_VIEW = 14;
/** Narrower frames are drawn only once zoomed into. */
const NARROWEST = 0.003;
const LEAST_LABEL_PIXELS = 40;

/**
 * @typedef {import("./frames.js").Frame} Frame
 * @typedef {object} Look
 * @property {(frame: Frame) => number} width
 * @property {(frame: Frame) => string} amount
 * @property {(frame: Frame) => string} [background]
 * @property {(site: number) => string} address
 * @property {string} help
 */

export class Flame {
  /** @type {Map<Frame, HTMLElement>} */
  drawn = new Map();
  /** The root is outside the part that scrolls, so the way out is always in view. */
  top = element("div", { class: "flame root" });
  graph = element("div", { class: "flame" });
  scroller = element("div", { class: "scroll" }, this.graph);
  line = readout();
  /** @type {import("./frames.js").Frames | null} */
  frames = null;
  parts = [this.top, this.scroller, this.line];

  /** @param {Look} look */
  constructor(look) {
    this.look = look;
  }

  /** @param {import("./frames.js").Frames} frames */
  show(frames) {
    const { look, top, graph, scroller } = this;
    const focused = [...this.drawn].find(([, made]) => made === document.activeElement)?.[0];
    const asked = frames.all[Number(setting("frame"))];
    const zoomed = asked && look.width(asked) > 0 ? asked : frames.root;
    this.drawn = new Map();
    for (let caller = zoomed.parent; caller; caller = caller.parent) this.place(caller, 0, 1);
    /** @type {(frame: Frame, left: number) => void} */
    const descend = (frame, left) => {
      const part = (/** @type {Frame} */ it) => look.width(it) / look.width(zoomed);
      this.place(frame, left, frame === zoomed ? 1 : part(frame));
      let edge = left;
      for (const child of [...frame.children.values()].filter((it) => part(it) >= NARROWEST).sort((a, b) => part(b) - part(a))) {
        descend(child, edge);
        edge += part(child);
      }
    };
    descend(zoomed, 0);
    const depthOf = (/** @type {Iterable<Frame>} */ all) => [...all].reduce((most, frame) => Math.max(most, frame.depth), 0);
    // The height is that of the whole tree, whatever is selected.
    if (this.frames !== frames) scroller.style.height = `${Math.max(3, Math.min(depthOf(frames.all), FRAME_ROWS_IN_VIEW)) * FRAME_PIXELS}px`;
    this.frames = frames;
    graph.style.height = `${depthOf(this.drawn.keys()) * FRAME_PIXELS}px`;
    const root = /** @type {HTMLElement} */ (this.drawn.get(frames.root));
    root.tabIndex = 0;
    fill(top, root);
    fill(graph, ...[...this.drawn.values()].filter((made) => made !== root));
    fill(this.line, look.width(frames.root) > 0 ? look.help : "The selection has none of this measure.");
    if (focused) this.focus(this.drawn.has(focused) ? focused : frames.root);
  }

  /**
   * @param {Frame} frame
   * @param {number} left
   * @param {number} width
   */
  place(frame, left, width) {
    const words = `${this.look.amount(frame)} ${frame.name} ${frame.file}`.trim();
    const act = () => {
      if (frame.parent === null) select(null);
      else if (frame.site >= 0 && setting("only") !== this.look.address(frame.site)) select(this.look.address(frame.site));
      else navigate({ frame: String(frame.id) });
    };
    const label = tail(frame.parent ? frame.name : `all: ${this.look.amount(frame)}`);
    // The page's own labels are in brackets, and their start says most.
    if (/^\(/.test(frame.name) || frame.parent === null) label.style.direction = "ltr";
    label.hidden = width * innerWidth < LEAST_LABEL_PIXELS;
    label.removeAttribute("title");
    const made = button(label, act, { class: frame.kind, title: words, "aria-label": words, tabindex: "-1" });
    Object.assign(made.style, { top: `${Math.max(0, frame.depth - 1) * FRAME_PIXELS}px`, left: `${left * 100}%`, width: `${width * 100}%` });
    made.style.background = this.look.background?.(frame) ?? "";
    made.dataset.value = frame.weights.join(" ");
    for (const type of ["pointerenter", "focus"]) made.addEventListener(type, () => fill(this.line, words));
    made.addEventListener("keydown", (event) => this.moveFocus(event, frame));
    this.drawn.set(frame, made);
  }

  /** @param {Frame} frame */
  focus(frame) {
    for (const [other, made] of this.drawn) made.tabIndex = other === frame ? 0 : -1;
    this.drawn.get(frame)?.focus();
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Frame} frame
   */
  moveFocus(event, frame) {
    const all = [...this.drawn.keys()];
    const beside = all.filter((other) => other.depth === frame.depth);
    /** @type {Record<string, Frame | null | undefined>} */
    const moves = {
      ArrowUp: frame.parent,
      ArrowDown: all.find((below) => below.parent === frame),
      ArrowLeft: beside[beside.indexOf(frame) - 1],
      ArrowRight: beside[beside.indexOf(frame) + 1],
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    this.focus(moves[event.key] ?? frame);
  }
}
