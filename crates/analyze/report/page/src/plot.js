// A canvas with a time axis, which zooms by dragging, by its buttons and by keys.
// No plotting library is used, because a flame graph and a heat map are not line charts.

import { button, element } from "./dom.js";
import { ticks } from "./format.js";

const AXIS_PIXELS = 22;
const MARGIN_PIXELS = 8;
/** A shorter drag leaves that axis alone. */
const DRAG_PIXELS = 8;

/** @typedef {[low: number, high: number]} Range */

/** @param {string} name */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export class Plot {
  /** @type {[x: Range, y: Range]} */
  whole = [[0, 1], [0, 1]];
  /** @type {[x: Range, y: Range]} */
  view = this.whole;
  /** The least that each axis can show. */
  finest = [1, 1];
  left = 64;
  height = 200;
  /** @type {[from: number[], to: number[]] | null} */
  drag = null;

  /**
   * @param {string} label
   * @param {boolean} growsDown
   * @param {object} hooks
   * @param {(context: CanvasRenderingContext2D) => void} hooks.paint Draws the marks.
   * @param {() => [value: number, label: string][]} hooks.yTicks
   * @param {(x: number, y: number) => void} hooks.point The pointer is at these pixels.
   * @param {(right: number, down: number) => void} hooks.step An arrow key was pressed.
   * @param {() => number[] | null} hooks.cursor The values that zooming keeps in view.
   */
  constructor(label, growsDown, hooks) {
    this.growsDown = growsDown;
    this.hooks = hooks;
    const keys = "Arrow keys move, plus and minus zoom, 0 shows all.";
    this.canvas = element("canvas", { tabindex: "0", role: "application", "aria-label": `${label}. ${keys}` });
    this.controls = element(
      "div",
      { role: "group", "aria-label": "Zoom" },
      button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
      button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
      button("All", () => this.show(this.whole), { "aria-label": "Show all" }),
    );
    this.listen();
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - this.left - MARGIN_PIXELS);
  }

  /** @param {number} value */
  x(value) {
    const [low, high] = this.view[0];
    return this.left + ((value - low) / (high - low)) * this.width;
  }

  /** @param {number} value */
  y(value) {
    const [low, high] = this.view[1];
    const part = (value - low) / (high - low);
    return MARGIN_PIXELS + (this.growsDown ? part : 1 - part) * this.height;
  }

  /** @param {number[]} pixels */
  values([x, y]) {
    const down = (y - MARGIN_PIXELS) / this.height;
    const parts = [(x - this.left) / this.width, this.growsDown ? down : 1 - down];
    return this.view.map(([low, high], axis) => low + parts[axis] * (high - low));
  }

  /**
   * Shows these ranges, moved and widened as far as they must be.
   * @param {Range[]} ranges
   */
  show(ranges) {
    const [x, y] = ranges.map(([low, high], axis) => {
      const [least, most] = this.whole[axis];
      const size = Math.min(most - least, Math.max(high - low, this.finest[axis]));
      const start = Math.max(least, Math.min((low + high - size) / 2, most - size));
      return /** @type {Range} */ ([start, start + size]);
    });
    this.view = [x, y];
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor) {
    const cursor = this.hooks.cursor();
    this.show(this.view.map(([low, high], axis) => {
      const middle = cursor?.[axis] ?? (low + high) / 2;
      // Rows are worth magnifying only where they are too thin to read.
      const isRoomy = axis === 1 && factor < 1 && this.growsDown && high - low <= 16 * this.finest[1];
      const half = ((high - low) * (isRoomy ? 1 : factor)) / 2;
      return [middle - half, middle + half];
    }));
  }

  /**
   * Pans, if it must, to bring these values into view.
   * @param {number[]} values
   */
  reveal(values) {
    this.show(this.view.map(([low, high], axis) => {
      const shift = values[axis] < low || values[axis] > high ? values[axis] - (low + high) / 2 : 0;
      return [low + shift, high + shift];
    }));
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = [[event.offsetX, event.offsetY], [event.offsetX, event.offsetY]];
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.drag) this.drag[1] = [event.offsetX, event.offsetY];
      this.hooks.point(event.offsetX, event.offsetY);
      this.draw();
    });
    canvas.addEventListener("pointerup", () => {
      const ranges = this.dragged();
      this.drag = null;
      this.show(ranges);
    });
    canvas.addEventListener("pointercancel", () => (this.drag = null));
    canvas.addEventListener("dblclick", () => this.show(this.whole));
    canvas.addEventListener("keydown", (event) => {
      /** @type {Record<string, (() => void) | undefined>} */
      const actions = {
        ArrowLeft: () => this.hooks.step(-1, 0),
        ArrowRight: () => this.hooks.step(1, 0),
        ArrowUp: () => this.hooks.step(0, -1),
        ArrowDown: () => this.hooks.step(0, 1),
        "+": () => this.zoom(0.5),
        "=": () => this.zoom(0.5),
        "-": () => this.zoom(2),
        0: () => this.show(this.whole),
      };
      const action = actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
    addEventListener("resize", () => this.draw());
    addEventListener("themechange", () => this.draw());
  }

  /** @returns {Range[]} */
  dragged() {
    if (!this.drag) return this.view;
    const [from, to] = this.drag;
    const ends = [this.values(from), this.values(to)];
    return this.view.map((range, axis) => {
      const values = ends.map((end) => end[axis]);
      return Math.abs(from[axis] - to[axis]) < DRAG_PIXELS ? range : [Math.min(...values), Math.max(...values)];
    });
  }

  draw() {
    const { canvas } = this;
    const context = canvas.getContext("2d");
    if (!context) return;
    const pixels = MARGIN_PIXELS + this.height + AXIS_PIXELS;
    canvas.style.height = `${pixels}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = pixels * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    this.drawAxes(context);
    context.beginPath();
    context.rect(this.left, MARGIN_PIXELS, this.width, this.height);
    context.clip();
    this.hooks.paint(context);
    if (this.drag) {
      const [[x0, x1], [y0, y1]] = this.dragged();
      context.globalAlpha = 1;
      context.strokeStyle = colour("accent");
      context.strokeRect(this.x(x0), this.y(y0), this.x(x1) - this.x(x0), this.y(y1) - this.y(y0));
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxes(context) {
    const yTicks = this.hooks.yTicks();
    this.left = Math.max(64, ...yTicks.map(([, label]) => Math.ceil(context.measureText(label).width) + 12));
    context.fillStyle = colour("well");
    context.fillRect(this.left, MARGIN_PIXELS, this.width, this.height);
    context.fillStyle = colour("faint");
    context.textBaseline = "middle";
    context.textAlign = "right";
    for (const [value, label] of yTicks) context.fillText(label, this.left - 6, this.y(value));
    context.textAlign = "center";
    const bottom = MARGIN_PIXELS + this.height;
    for (const [value, label] of ticks(...this.view[0], this.width / 100, "ns")) {
      const last = this.canvas.clientWidth - context.measureText(label).width / 2;
      context.fillRect(Math.round(this.x(value)), bottom, 1, 4);
      context.fillText(label, Math.min(this.x(value), last), bottom + 14);
    }
  }
}
