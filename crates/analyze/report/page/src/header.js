// What ran, its verdict and totals, and the choice of light or dark.

import { data, unpackCost } from "./data.js";
import { byId, element } from "./dom.js";
import { bytes, count, duration } from "./format.js";

export function showHeader() {
  document.title = `${data.title} – Wakeline`;
  const cost = unpackCost(data.cost);
  /** @type {[string, string | Node][]} */
  const tiles = data.whyEmpty !== null ? [] : [
    ["I/O time", duration(cost.ns)],
    ["Calls", count(cost.calls)],
    ["Read", bytes(cost.read)],
    ["Written", bytes(cost.written)],
    ["Files", count(data.fileCount)],
  ];
  tiles.push(["Gaps", element("a", { href: "#gaps", class: data.gapCount ? "alert" : "good" }, count(data.gapCount))]);
  const tile = (/** @type {[string, string | Node]} */ [name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value));
  document.querySelector("main")?.append(element(
    "header",
    {},
    element("h1", {}, data.title),
    ...data.failures.map((failure) => element("p", { class: "alert" }, failure)),
    ...data.verdict.map((sentence) => element("p", {}, sentence)),
    ...data.facts.map((fact) => element("p", { class: "faint" }, fact)),
    data.whyEmpty !== null && element("p", {}, data.whyEmpty),
    element("dl", { class: "tiles" }, ...tiles.map(tile)),
  ));
}

export function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const apply = (/** @type {boolean} */ isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    byId("theme").textContent = isDark ? "Light" : "Dark";
    dispatchEvent(new Event("themechange"));
  };
  byId("theme").addEventListener("click", () => apply(root.dataset.theme !== "dark"));
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
}
