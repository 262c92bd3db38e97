// What is missing. No page leaves this out.

import { data, text } from "./data.js";
import { element, note, section } from "./dom.js";
import { count } from "./format.js";

export function showGaps() {
  const lines = data.gaps.map(([reason, detail]) => element("p", {}, element("b", { class: "alert" }, reason), " ", text(detail)));
  const rest = data.gapCount - data.gaps.length;
  section(
    "Gaps",
    [],
    data.gapCount === 0 && element("p", {}, "None known."),
    ...lines,
    rest > 0 && note(`And ${count(rest)} more of these kinds. wakeline report --json lists all.`),
    ...data.balances.map((balance) => note(balance)),
  );
}
