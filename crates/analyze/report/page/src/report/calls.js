// The selection by layer, and by function or operation. Each row has its own time and bytes, which
// the layers beneath it count again.

import { follow, toggle } from "../address.js";
import { numberColumn, textColumn } from "../columns.js";
import { Table } from "../table.js";
import { addCost, noCost, text, unpackCost } from "../unpack.js";
import { costColumns } from "./costs.js";
import { data, hasFunctions } from "./data.js";
import { costsBy, selectedCost, sumOf } from "./query.js";
import { selection, selectionCommand } from "./selection.js";

/** @typedef {{name: string, layer: string, cost: import("../unpack.js").Cost, asked?: number | null, facts?: string}} CallRow */

/**
 * The selection's calls, summed by one of their names and their layer.
 * @param {0 | 1 | 2} naming By function, layer or operation.
 * @returns {CallRow[]}
 */
function callRows(naming) {
  /** @type {Map<string, CallRow>} */
  const rows = new Map();
  for (const [call, cost] of costsBy("call")) {
    const [name, layer] = [naming, 1].map((part) => text(data.calls[call][part]));
    const row = rows.get(`${layer} ${name}`) ?? { name, layer, cost: noCost() };
    rows.set(`${layer} ${name}`, row);
    addCost(row.cost, cost);
  }
  return [...rows.values()];
}

const callsLeftOut = () => (sumOf(costsBy("call").values()).calls < selectedCost().calls ? ["The page lacks some of these calls: ", selectionCommand()] : []);

const rateColumn = numberColumn("Rate", "rate", (/** @type {CallRow} */ { cost }) => (cost.ns > 0 && ((cost.read + cost.written) * 1e9) / cost.ns) || null);

/** A layer's own row says what went through MPI-IO. */
const ownCosts = () => data.layers.map(([, cost]) => ({ ...unpackCost(cost), mpiio: 0 }));

export function showLayers() {
  if (data.layers.length < 2) return;
  /** @type {CallRow[]} */
  const whole = data.layers.map(([name, cost, asked, facts]) => ({ name, layer: name, cost: unpackCost(cost), asked, facts }));
  const columns = [
    textColumn("Layer", 0, (/** @type {CallRow} */ row) => row.name),
    ...costColumns(ownCosts(), null),
    rateColumn,
    ...(whole.some((row) => row.asked !== null) ? [numberColumn("Of asked", "ratio", (/** @type {CallRow} */ row) => row.asked ?? null)] : []),
    ...(whole.some((row) => row.facts !== "") ? [textColumn("More", 0, (/** @type {CallRow} */ row) => row.facts ?? null)] : []),
  ];
  const table = new Table("Layers", columns, { rows: whole.length });
  follow(["only"], () => {
    const parts = callRows(1);
    const rows = selection ? whole.flatMap(({ name }) => parts.filter((part) => part.name === name)) : whole;
    table.show(rows, "Each has the time of those beneath it. A rate is that of one thread at work. ", ...callsLeftOut());
  });
}

export function showCalls() {
  const [namings, pressed] = toggle("calls", "Rows", ["Functions", "Operations"]);
  const names = [textColumn("Call", 0, (/** @type {CallRow} */ row) => row.name), textColumn("Layer", 80, (/** @type {CallRow} */ row) => row.layer)];
  const mean = numberColumn("Mean", "ns", (/** @type {CallRow} */ { cost }) => (cost.calls > 0 && cost.ns / cost.calls) || null);
  const rows = data.isCounted ? 3 * data.layers.length : data.calls.length;
  const table = new Table("Calls", [...names, ...costColumns(ownCosts(), null), mean, rateColumn], { rows, sortBy: 2, controls: [hasFunctions && namings] });
  const remark = data.isCounted ? "Counters leave out failed calls. Their opens, seeks and stats are “other”. " : "";
  follow(["only", "calls"], () => table.show(callRows(hasFunctions && pressed() === 0 ? 0 : 2), remark, ...callsLeftOut()));
}
