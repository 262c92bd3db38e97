// What to change, costliest first. Those outside the selection fade, and keep their place.

import { follow } from "../address.js";
import { command } from "../command.js";
import { note } from "../dom.js";
import { findingCard } from "../finding.js";
import { count } from "../format.js";
import { section } from "../frame.js";
import { data, membersOf } from "./data.js";
import { restOf, selectedMembers } from "./query.js";
import { selection } from "./selection.js";

/** Says of a member that the selection has none of it, where the page is sure. @param {"site" | "file"} kind */
function lacking(kind) {
  const members = selectedMembers(kind);
  const [positions, isWhole] = [new Set(members.map((it) => it.position)), restOf(members).calls <= 0];
  return (/** @type {number | null} */ position) => isWhole && (position === null || !positions.has(position));
}

export function showFindings() {
  if (data.findings.length === 0) return;
  const cards = data.findings.map((finding, index) => {
    const [site, [file]] = [finding.site, finding.paths.flatMap(([, position]) => position ?? [])];
    const files = file === undefined ? null : finding.fileCount === null ? membersOf("file")[file].address : `finding:${index + 1}`;
    const object = membersOf("object").find(({ names: [name, , path] }) => name === finding.object && finding.paths.some(([its]) => its === path));
    return findingCard(finding, site === null ? null : membersOf("site")[site].address, files, object?.address);
  });
  const rest = data.findingCount - cards.length;
  section("Findings", [], ...cards, rest > 0 && note(`And ${count(rest)} that save less: `, command("report", [], "--json")));
  follow(["only"], () => {
    const [lacksSite, lacksFile] = selection ? [lacking("site"), lacking("file")] : [() => false, () => false];
    data.findings.forEach(({ site, paths, hasAllPaths }, index) => {
      const lacksFiles = hasAllPaths && paths.length > 0 && paths.every(([, position]) => lacksFile(position));
      cards[index].classList.toggle("elsewhere", (site !== null && lacksSite(site)) || lacksFiles);
    });
  });
}
