// The page's data, as `crates/analyze/report/src/html` writes it. Long lists are flat arrays of numbers,
// and names are positions in `texts`.

/**
 * @typedef {{calls: number, ns: number | null, read: number, written: number}} Cost
 * @typedef {[laneShift: number, columnShift: number, cells: number[], sizes: number[]]} Facet
 * @typedef {[calls: number, ns: number | null, read: number, written: number]} PackedCost
 * @typedef {[place: number, fn: number, fullPlace: number, source: number, op: number, cost: PackedCost, facet: Facet]} Site
 * @typedef {[count: number, startNs: number, tickNs: number, points: number[]]} Transfers
 * @typedef {[path: number, cost: PackedCost, facet: Facet, transfers: Transfers]} File
 * @typedef {object} Finding
 * @property {string} title
 * @property {number} ns
 * @property {number} place
 * @property {number} source
 * @property {number | null} site
 * @property {number[]} files
 * @property {string} evidence
 * @property {string} advice
 * @property {number[]} callPath
 * @property {number[]} paths
 * @typedef {"text" | "count" | "ns" | "bytes" | "ratio" | "share"} Unit
 * @typedef {object} Sheet
 * @property {string} title
 * @property {string} note
 * @property {[heading: string, unit: Unit][]} columns
 * @property {(number | null)[][]} rows
 * @typedef {object} TaskGraph
 * @property {string} note
 * @property {[name: number, ns: number | null, level: number, critical: boolean][]} tasks
 * @property {[from: number, to: number, critical: boolean][]} edges
 * @typedef {object} Data
 * @property {string[]} texts
 * @property {string} title
 * @property {string[]} facts
 * @property {PackedCost} cost
 * @property {Facet} all
 * @property {string | null} whyEmpty
 * @property {string | null} whyNoSites
 * @property {string | null} whyNoEvents
 * @property {string[]} failures
 * @property {string[]} verdict
 * @property {string} findingsNote
 * @property {Finding[]} findings
 * @property {number} siteCount
 * @property {number} fileCount
 * @property {Site[]} sites
 * @property {File[]} files
 * @property {number[]} pairs
 * @property {number[]} nodes
 * @property {number[]} leaves
 * @property {[input: number, kind: string, first: number, count: number][]} lanes
 * @property {number} startNs
 * @property {number} columnNs
 * @property {number} columns
 * @property {string[]} sizeLabels
 * @property {Sheet[]} sheets
 * @property {TaskGraph | null} tasks
 * @property {[reason: string, detail: number][]} gaps
 * @property {number} gapCount
 * @property {string[]} balances
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {number} position */
export const text = (position) => data.texts[position];

/**
 * A number that was stored with three significant digits.
 * @param {number} code
 */
export const rounded = (code) => Math.floor(code / 20) * 10 ** (code % 20);

/**
 * @param {PackedCost} packed
 * @returns {Cost}
 */
export const unpackCost = ([calls, ns, read, written]) => ({ calls, ns, read, written });

/**
 * @param {number[]} flat
 * @param {number} width
 */
export function records(flat, width) {
  return Array.from({ length: flat.length / width }, (_, row) => flat.slice(row * width, (row + 1) * width));
}

export const pairs = records(data.pairs, 6).map(([site, file, calls, ns, read, written]) => ({
  site,
  file,
  cost: { calls, ns, read, written },
}));

/** @param {number} site */
export const siteName = (site) => text(data.sites[site][0]);

/** @param {number} file */
export const fileName = (file) => text(data.files[file][0]);

/** @type {string[]} */
export const laneNames = data.lanes.flatMap(([input, kind, first, count]) =>
  Array.from({ length: count }, (_, step) => `${input ? `log ${input}, ` : ""}${kind} ${first + step}`),
);
