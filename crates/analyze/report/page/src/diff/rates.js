// The bandwidth of both runs, on the same axes.

import { Bandwidth } from "../bandwidth.js";
import { fill, note, readout, swatch } from "../dom.js";
import { absent, section } from "../frame.js";
import { unpackHeat } from "../heat.js";
import { Plot } from "../plot.js";
import { SIDE_NAMES, compared } from "./data.js";

export function showRates() {
  const timelines = compared.sides.map((side) => side.timeline);
  const heats = timelines.map((timeline) => unpackHeat(timeline.heat, timeline));
  if (heats.every((heat) => heat.cells.length === 0)) return absent("Bandwidth", "No call has a time.");
  const line = readout();
  const plots = SIDE_NAMES.map((name, side) => {
    /** @type {Bandwidth} */
    let rates;
    let cursorNs = timelines[side].startNs;
    const point = (/** @type {number[]} */ [ns]) => fill(line, `${name}. ${rates.describe((cursorNs = ns))}`);
    /** @type {Plot} */
    const plot = new Plot("zoom", `${name}: bandwidth against time`, {
      prepare() {
        const both = heats.map((heat, other) => new Bandwidth([heat], timelines[other], plot));
        rates = both[side];
        return rates.scaleTo(Math.max(...both.map((it) => it.peak(null))));
      },
      paint: (context) => rates.paint(context),
      point,
      focus: () => null,
      step: (right) => point([rates.columns.startOf(rates.columns.at(cursorNs + right * rates.columns.ns)) + 1]),
    });
    plot.whole = [[timelines[side].startNs, Math.max(...timelines.map((it) => it.endNs))], [0, 1]];
    plot.finest = [16 * Math.min(...timelines.map((it) => it.columnNs))];
    plot.setHeight(80);
    return plot;
  });
  const estimate = timelines.some((it) => it.isSpread && !it.hasActivity) ? " Counters are spread evenly over each file's use." : "";
  section(
    "Bandwidth",
    [plots[0].zoomButtons()],
    ...plots.flatMap((plot, side) => [note(SIDE_NAMES[side]), plot.canvas]),
    note(swatch("read"), "Read", swatch("write"), `Written. Of each whole run; drag to zoom.${estimate}`),
    line,
  );
}
