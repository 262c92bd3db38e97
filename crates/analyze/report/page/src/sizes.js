// How many reads and writes were of each size.

import { chosenFacet, follow } from "./choice.js";
import { data, records } from "./data.js";
import { element, fill, note, section } from "./dom.js";
import { count } from "./format.js";

export function showSizes() {
  const body = element("div");
  section("Sizes", [], body).classList.add("half");
  follow(() => {
    // Each is a position, reads' buckets first, and a count.
    const counts = new Map(records(chosenFacet()[3], 2).map(([position, calls]) => [position, calls]));
    const most = Math.max(0, ...counts.values());
    const buckets = data.sizeLabels.length;
    const cell = (/** @type {number} */ position) => {
      const calls = counts.get(position) ?? 0;
      const bar = element("span", { class: position < buckets ? "read" : "write" });
      bar.style.width = `max(2px, ${(calls / most) * 60}%)`;
      return element("td", {}, calls > 0 && bar, calls > 0 && count(calls));
    };
    const headings = ["Bytes moved", "Reads", "Writes"].map((name, index) => element(index ? "td" : "th", { class: "faint" }, name));
    const rows = data.sizeLabels.map((label, bucket) =>
      element("tr", {}, element("th", { scope: "row" }, label), cell(bucket), cell(buckets + bucket)),
    );
    const table = element("table", { class: "sizes" }, element("tr", {}, ...headings), ...rows);
    fill(body, most > 0 ? table : note("No read or write of a known size."));
  });
}
