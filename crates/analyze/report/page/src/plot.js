// A canvas with a time axis, whose zoom is in the address. Plots with one key zoom together.
// No plotting library is used, because a heat map is not a line chart.

import { follow, navigate, setting } from "./address.js";
import { button, colour, element } from "./dom.js";
import { ticks } from "./format.js";

const AXIS_PIXELS = 22;
const MARGIN_PIXELS = 8;
/** A shorter drag leaves that axis alone. */
const DRAG_PIXELS = 5;

/**
 * @typedef {[low: number, high: number]} Range
 * @typedef {object} Hooks
 * @property {() => [value: number, label: string][]} prepare Runs before each drawing, and gives the vertical axis.
 * @property {(context: CanvasRenderingContext2D) => void} paint Draws the marks.
 * @property {(values: number[]) => void} point The pointer is at these values.
 * @property {(ranges: Range[]) => void} [drag] Without it, a drag zooms.
 * @property {() => void} [press] A click, or Enter.
 * @property {(right: number, down: number, extend: boolean) => void} step An arrow key was pressed.
 * @property {() => Range[] | null} focus What zooming in moves towards.
 */

export class Plot {
  /** @type {Range[]} */
  whole = [[0, 1], [0, 1]];
  /** The least that each axis that zooms can show. */
  finest = [1];
  left = 76;
  height = 200;
  growsDown = false;
  /** 0 until it has been laid out. */
  pixels = 0;
  /** @type {[from: number[], to: number[]] | null} */
  dragging = null;

  /**
   * @param {string} key
   * @param {string} label
   * @param {Hooks} hooks
   */
  constructor(key, label, hooks) {
    this.key = key;
    this.hooks = hooks;
    this.view = this.whole;
    const keys = "Arrow keys move, plus and minus zoom, 0 shows all.";
    this.canvas = element("canvas", { tabindex: "0", role: "application", "aria-label": `${label}. ${keys}` });
    this.listen();
  }

  zoomButtons() {
    return element(
      "div",
      { role: "group", "aria-label": "Zoom" },
      button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
      button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
      button("All", () => this.show(this.whole), { "aria-label": "Show all" }),
    );
  }

  get width() {
    return Math.max(1, this.pixels - this.left - MARGIN_PIXELS);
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
    return this.view.map(([low, high], axis) => low + Math.max(0, Math.min(parts[axis], 1)) * (high - low));
  }

  /**
   * These ranges, moved and widened as far as they must be.
   * @param {number[][]} ranges
   * @returns {Range[]}
   */
  fitted(ranges) {
    return this.whole.map(([least, most], axis) => {
      const [low, high] = ranges[axis] ?? [];
      if (axis >= this.finest.length || !Number.isFinite(high - low)) return [least, most];
      const size = Math.min(most - least, Math.max(high - low, this.finest[axis]));
      const start = Math.max(least, Math.min((low + high - size) / 2, most - size));
      return [start, start + size];
    });
  }

  /**
   * @param {number[][]} ranges
   * @param {boolean} isStep
   */
  show(ranges, isStep = true) {
    const spelled = (/** @type {Range[]} */ all) => all.slice(0, this.finest.length).map((range) => range.map(Math.round).join("-")).join(",");
    const view = spelled(this.fitted(ranges));
    navigate({ [this.key]: view === spelled(this.whole) ? null : view }, isStep);
  }

  /**
   * @param {number} factor
   * @param {boolean} isStep
   */
  zoom(factor, isStep = true) {
    const focus = factor < 1 ? this.hooks.focus() : null;
    this.show(this.view.map(([low, high], axis) => {
      const [from, to] = focus?.[axis] ?? [(low + high) / 2, (low + high) / 2];
      // A stretch fills most of the view at once.
      const size = to > from && (to - from) * 1.3 < high - low ? (to - from) * 1.2 : (high - low) * factor;
      return [(from + to - size) / 2, (from + to + size) / 2];
    }), isStep);
  }

  /** Pans, if it must, to bring these values into view. @param {number[]} values */
  reveal(values) {
    this.show(this.view.map(([low, high], axis) => {
      const shift = values[axis] < low || values[axis] > high ? values[axis] - (low + high) / 2 : 0;
      return [low + shift, high + shift];
    }), false);
    this.draw();
  }

  listen() {
    const { canvas, hooks } = this;
    const at = (/** @type {PointerEvent} */ event) => [event.offsetX, event.offsetY];
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.dragging = [at(event), at(event)];
      hooks.point(this.values(at(event)));
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.dragging) this.dragging[1] = at(event);
      hooks.point(this.values(at(event)));
      this.draw();
    });
    canvas.addEventListener("pointerup", () => {
      if (!this.dragging) return;
      const ranges = this.dragged();
      this.dragging = null;
      if (ranges === null) hooks.press?.();
      else if (hooks.drag) hooks.drag(ranges);
      else this.show(ranges);
      this.draw();
    });
    canvas.addEventListener("pointercancel", () => (this.dragging = null));
    canvas.addEventListener("keydown", (event) => {
      const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const factor = { "+": 0.5, "=": 0.5, "-": 2, 0: Infinity }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (arrow) hooks.step(arrow[0], arrow[1], event.shiftKey);
      else if (factor) this.zoom(factor, !event.repeat);
      else if (event.key === "Enter") hooks.press?.();
      else return;
      event.preventDefault();
    });
    new ResizeObserver(([{ contentRect }]) => {
      this.pixels = contentRect.width;
      this.draw();
    }).observe(canvas);
    addEventListener("themechange", () => this.draw());
    follow([this.key], () => this.draw());
  }

  /** `null` for a click. @returns {Range[] | null} */
  dragged() {
    if (!this.dragging) return null;
    const [from, to] = this.dragging;
    const ends = [this.values(from), this.values(to)];
    const hasMoved = this.finest.map((_, axis) => Math.abs(from[axis] - to[axis]) >= DRAG_PIXELS);
    if (!hasMoved.includes(true)) return null;
    return this.view.map((range, axis) => (hasMoved[axis] ? [Math.min(ends[0][axis], ends[1][axis]), Math.max(ends[0][axis], ends[1][axis])] : range));
  }

  /** @param {number} height */
  setHeight(height) {
    this.height = height;
    this.canvas.style.height = `${MARGIN_PIXELS + height + AXIS_PIXELS}px`;
  }

  draw() {
    const { canvas } = this;
    const context = this.pixels > 0 && canvas.getContext("2d");
    if (!context) return;
    this.view = this.fitted((setting(this.key) ?? "").split(",").map((range) => range.split("-").map(Number)));
    canvas.width = this.pixels * devicePixelRatio;
    canvas.height = (MARGIN_PIXELS + this.height + AXIS_PIXELS) * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    this.drawAxes(context, this.hooks.prepare());
    context.beginPath();
    context.rect(this.left, MARGIN_PIXELS, this.width, this.height);
    context.clip();
    this.hooks.paint(context);
    const dragged = this.dragged();
    if (dragged) {
      const [[x0, x1], [y0, y1]] = dragged;
      context.globalAlpha = 0.2;
      context.fillStyle = colour("accent");
      context.fillRect(this.x(x0), this.y(y0), this.x(x1) - this.x(x0), this.y(y1) - this.y(y0));
    }
  }

  /**
   * Fades what lies outside a stretch of time.
   * @param {CanvasRenderingContext2D} context
   * @param {Range | null} stretch
   */
  markStretch(context, stretch) {
    if (!stretch) return;
    const [left, right] = stretch.map((ns) => Math.round(this.x(ns)));
    context.fillStyle = colour("card");
    context.globalAlpha = 0.72;
    context.fillRect(0, MARGIN_PIXELS, left, this.height);
    context.fillRect(right, MARGIN_PIXELS, Math.max(0, this.pixels - right), this.height);
    context.globalAlpha = 1;
    context.fillStyle = colour("accent");
    for (const edge of [left - 1, right]) context.fillRect(edge, MARGIN_PIXELS, 1, this.height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {[value: number, label: string][]} yTicks
   */
  drawAxes(context, yTicks) {
    context.fillStyle = colour("well");
    context.fillRect(this.left, MARGIN_PIXELS, this.width, this.height);
    context.fillStyle = colour("faint");
    context.textBaseline = "middle";
    context.textAlign = "right";
    for (const [value, label] of yTicks) context.fillText(label, this.left - 6, this.y(value), this.left - 6);
    context.textAlign = "center";
    const bottom = MARGIN_PIXELS + this.height;
    for (const [value, label] of ticks(...this.view[0], this.width / 80, "ns")) {
      const last = this.pixels - context.measureText(label).width / 2;
      context.fillRect(Math.round(this.x(value)), bottom, 1, 4);
      context.fillText(label, Math.min(this.x(value), last), bottom + 14);
    }
  }
}
