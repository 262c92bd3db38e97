// How many reads and writes were of each size.

import { follow } from "../address.js";
import { element, fill, statusLine } from "../dom.js";
import { count } from "../format.js";
import { absent, section } from "../frame.js";
import { data, wholeCost } from "./data.js";
import { costsBy, selectedCost } from "./query.js";
import { selectionCommand } from "./selection.js";

export function showSizes() {
  if (wholeCost.read + wholeCost.written === 0) return absent("Sizes", "No call moved any bytes.");
  const [table, line] = [element("table", { class: "sizes" }), statusLine()];
  section("Sizes", [], table, line).classList.add("half");
  follow(["only"], () => {
    const counts = costsBy("size");
    const most = Math.max(0, ...[...counts.values()].map((cost) => cost.calls));
    const cell = (/** @type {number} */ member) => {
      const calls = counts.get(member)?.calls ?? 0;
      const bar = element("span", { class: member % 2 ? "write" : "read" });
      bar.style.width = `max(2px, ${(calls / most) * 45}%)`;
      return element("td", { "data-value": String(calls) }, calls > 0 && bar, calls > 0 && count(calls));
    };
    const headings = ["Bytes moved", "Reads", "Writes"].map((name, index) => element(index ? "td" : "th", { class: "faint" }, name));
    const rows = data.sizeLabels.map((label, bucket) => element("tr", {}, element("th", { scope: "row" }, label), cell(2 * bucket), cell(2 * bucket + 1)));
    fill(table, element("tr", {}, ...headings), ...rows);
    const { read, written } = selectedCost();
    const lacksSizes = most === 0 && read + written > 0;
    fill(line, lacksSizes && "The page has no sizes for the selection. ", lacksSizes && !data.isCounted && selectionCommand("--html detail.html"));
  });
}
