// Lays out the page.

import { choose } from "./choice.js";
import { showFiles, showSites } from "./costs.js";
import { data } from "./data.js";
import { showFindings } from "./findings.js";
import { showFlame } from "./flame.js";
import { showGaps } from "./gaps.js";
import { followTheme, showHeader } from "./header.js";
import { showHeat } from "./heat.js";
import { showOffsets } from "./offsets.js";
import { showSheets } from "./sheets.js";
import { showSizes } from "./sizes.js";
import { showTasks } from "./tasks.js";

followTheme();
showHeader();
if (data.whyEmpty === null) {
  showFindings();
  showFlame();
  showHeat();
  showOffsets();
  showSizes();
  showSites();
  showFiles();
}
showSheets();
showTasks();
showGaps();
// The scroll bar that the later sections brought has narrowed the plots.
dispatchEvent(new Event("resize"));

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !(event.target instanceof HTMLInputElement)) choose("site", null);
});
