// What is missing. No page leaves this out.

import { command } from "./command.js";
import { element, note } from "./dom.js";
import { count } from "./format.js";
import { section } from "./frame.js";
import { text } from "./unpack.js";

/** @typedef {{count: number, shown: [reason: string, detail: number][], balances: string[]}} Gaps */

/**
 * @param {string} verb
 * @param {Gaps[]} all
 */
export function showGaps(verb, all) {
  const shown = all.flatMap((gaps) => gaps.shown);
  const rest = all.reduce((sum, gaps) => sum + gaps.count, -shown.length);
  section(
    "Gaps",
    [],
    shown.length === 0 && element("p", {}, "None known."),
    ...shown.map(([reason, detail]) => element("p", {}, element("b", { class: "alert" }, reason), " ", text(detail))),
    rest > 0 && note(`And ${count(rest)} more of these kinds: `, command(verb, [], "--json")),
    ...all.flatMap((gaps) => gaps.balances).map((balance) => note(balance)),
  );
}
