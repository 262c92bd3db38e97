// Lays out the page of a report.

import { startPage } from "../frame.js";
import { showGaps } from "../gaps.js";
import { showCalls, showLayers } from "./calls.js";
import { data } from "./data.js";
import { showFindings } from "./findings.js";
import { showFiles, showObjects, showSites, showSpans } from "./members.js";
import { showOffsets } from "./offsets.js";
import { showPaths } from "./paths.js";
import { showRanks } from "./ranks.js";
import { showSheets } from "./sheets.js";
import { showSizes } from "./sizes.js";
import { showTasks } from "./tasks.js";
import { showTimeline } from "./timeline.js";
import { showTotals } from "./totals.js";

startPage(data.opening.title);
showTotals();
showSheets("troubles");
if (data.whyEmpty === null) for (const show of [showFindings, showTimeline, showPaths]) show();
showSheets("splits");
if (data.whyEmpty === null) for (const show of [showSites, showFiles, showRanks, showLayers, showObjects, showSpans, showCalls, showOffsets, showSizes]) show();
showSheets("rest");
showTasks();
showGaps("report", [data.gaps]);
