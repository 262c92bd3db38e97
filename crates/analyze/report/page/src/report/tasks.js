// The task graph, from left to right, with its critical path marked.

import { element, note } from "../dom.js";
import { duration } from "../format.js";
import { section } from "../frame.js";
import { text } from "../unpack.js";
import { data } from "./data.js";

const TASK_BOX = { width: 150, height: 22, across: 190, down: 30, letters: 14 };

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

export function showTasks() {
  if (data.tasks === null) return;
  const { tasks, edges } = data.tasks;
  const { width, height, across, down, letters } = TASK_BOX;
  /** @type {number[]} */
  const filled = [];
  const corners = tasks.map(([, , level]) => {
    filled[level] = (filled[level] ?? 0) + 1;
    return { x: level * across, y: (filled[level] - 1) * down };
  });
  const lines = edges.map(([from, to, isCritical]) => {
    const [x0, x1] = [corners[from].x + width, corners[to].x];
    const [y0, y1] = [from, to].map((task) => corners[task].y + height / 2);
    return shape("path", { d: `M${x0} ${y0}C${x0 + 25} ${y0} ${x1 - 25} ${y1} ${x1} ${y1}`, class: isCritical ? "critical" : "" });
  });
  const boxes = tasks.flatMap(([name, ns, , isCritical], task) => {
    const { x, y } = corners[task];
    const short = text(name).length > letters ? `${text(name).slice(0, letters - 1)}…` : text(name);
    return [
      shape("rect", { x, y, width, height, rx: 4, class: isCritical ? "critical" : "" }, shape("title", {}, text(name))),
      shape("text", { x: x + 6, y: y + 15 }, short),
      shape("text", { x: x + width - 6, y: y + 15, "text-anchor": "end" }, ns === null ? "–" : duration(ns)),
    ];
  });
  const size = { width: filled.length * across, height: Math.max(0, ...filled.filter(Boolean)) * down };
  const graph = shape("svg", { class: "graph", ...size }, ...lines, ...boxes);
  section("Tasks", [], element("div", { class: "scroll tall", tabindex: "0", role: "group", "aria-label": "Task graph" }, graph), note(data.tasks.note));
}
