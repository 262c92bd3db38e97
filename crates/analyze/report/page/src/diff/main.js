// Lays out the page of two runs.

import { element } from "../dom.js";
import { findingCard } from "../finding.js";
import { addToPage, section, startPage } from "../frame.js";
import { showGaps } from "../gaps.js";
import { filterNotice, splitNs, verdictCard } from "../opening.js";
import { changeTiles, showChanges } from "./changes.js";
import { SIDE_NAMES, changesOf, compared } from "./data.js";
import { showChangedPaths } from "./paths.js";
import { showRates } from "./rates.js";

const openings = compared.sides.map((side) => side.opening);
const longestRunNs = Math.max(...openings.flatMap((opening) => opening.runs.map((run) => splitNs(run.split))));
startPage([...new Set(openings.map((opening) => opening.title))].join(" → "));
addToPage(element(
  "header",
  {},
  filterNotice(),
  element("div", { class: "sides" }, ...openings.map((opening, side) =>
    element("div", {}, element("h1", { title: opening.title }, element("span", { class: "faint" }, `${SIDE_NAMES[side]}: `), opening.title), verdictCard(opening, longestRunNs)))),
  ...changeTiles(),
));
compared.sides.forEach(({ findings }, side) => {
  const cards = findings.map((finding) => {
    const file = finding.fileCount === null ? (finding.paths.at(0)?.[1] ?? null) : null;
    return findingCard(finding, finding.site === null ? null : changesOf("site")[finding.site].address, file === null ? null : changesOf("file")[file].address);
  });
  if (cards.length > 0) section(["Findings gone", "New findings"][side], [], ...cards);
});
showChangedPaths();
if (compared.whyNoSites === null) showChanges("site");
showChanges("file");
showChanges("layer");
showChanges("object");
showRates();
showGaps("diff", compared.sides.map((side) => side.gaps));
