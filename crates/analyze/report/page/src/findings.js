// What to change, costliest first.

import { choice, choose, follow } from "./choice.js";
import { data, text } from "./data.js";
import { button, element, note, section } from "./dom.js";
import { count, duration } from "./format.js";

/** @param {number[]} names */
const nameList = (names) => element("ul", {}, ...names.map((name) => element("li", { class: "name" }, text(name))));

/** @param {import("./data.js").Finding} finding */
function findingCard(finding) {
  const { site, files, callPath, paths } = finding;
  const place = element("span", { class: "name" }, text(finding.place));
  const narrow = () => (site !== null ? choose("site", site) : choose("file", files[0]));
  const where = site !== null || files.length > 0 ? button(place, narrow, { class: "link" }) : place;
  const more = [callPath.length > 0 && "Call path", paths.length > 0 && "files"].filter(Boolean).join(" and ");
  return element(
    "article",
    { class: "finding" },
    element("div", { class: "stake" }, duration(finding.ns), element("small", {}, "to save")),
    element(
      "div",
      {},
      element("h3", {}, finding.title, " ", where),
      text(finding.source) !== "" && element("pre", {}, text(finding.source)),
      element("p", { class: "faint" }, finding.evidence),
      element("p", {}, finding.advice),
      more !== "" && element("details", {}, element("summary", {}, more.replace(/^f/, "F")), nameList(callPath), nameList(paths)),
    ),
  );
}

export function showFindings() {
  const cards = data.findings.map(findingCard);
  const others = note();
  section("Findings", [], data.findingsNote !== "" && element("p", {}, data.findingsNote), ...cards, others);
  follow(() => {
    data.findings.forEach(({ site, files }, index) => {
      cards[index].hidden = (choice.site !== null && site !== choice.site) || (choice.file !== null && !files.includes(choice.file));
    });
    const hidden = cards.filter((card) => card.hidden).length;
    others.textContent = hidden > 0 ? `Findings elsewhere in the run: ${count(hidden)}.` : "";
  });
}
