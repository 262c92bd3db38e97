// The one thing that all views are narrowed to.

import { follow, select, setting } from "../address.js";
import { command, shellWord } from "../command.js";
import { count, exactTime } from "../format.js";
import { text } from "../unpack.js";
import { data, membersOf } from "./data.js";

/**
 * @typedef {object} Selection
 * @property {import("./data.js").ListedKind | "time"} kind
 * @property {import("./data.js").Member[]} members Empty for a stretch of time.
 * @property {(member: number) => boolean} has
 * @property {(member: number) => boolean} touches A period of counters may be only partly in a stretch.
 * @property {import("../plot.js").Range | null} stretch
 * @property {string} noun
 * @property {string} name
 * @property {import("../command.js").Words} words The filter that keeps the same calls.
 */

/** Stretches start and end on multiples of this, for which the tables are exact. */
export const stepNs = data.timeline.columnNs * 2 ** data.timeShift;

/** @type {(range: number[]) => [first: number, end: number]} */
function stepsOf([from, to]) {
  const { startNs, endNs } = data.timeline;
  const steps = Math.ceil((endNs - startNs) / stepNs);
  const first = Math.max(0, Math.min(Math.round((from - startNs) / stepNs), steps - 1));
  return [first, to >= endNs ? steps : Math.max(first + 1, Math.min(Math.round((to - startNs) / stepNs), steps))];
}

/**
 * @param {number[]} range
 * @param {boolean} isStep
 */
export function selectStretch(range, isStep = true) {
  select(`time:${stepsOf(range).map((step) => data.timeline.startNs + step * stepNs).join("-")}`, isStep);
}

/** @type {(range: number[]) => Selection | null} */
function ofStretch(range) {
  if (range.length !== 2 || !range.every(Number.isFinite)) return null;
  const { startNs, endNs } = data.timeline;
  const [first, end] = stepsOf(range);
  const [from, to] = [first, end].map((step) => Math.min(endNs, startNs + step * stepNs));
  /** @type {import("../command.js").Words} */
  const words = [];
  if (from > startNs) words.push(["--since", exactTime(from)]);
  if (to < endNs) words.push(["--until", exactTime(to)]);
  const has = (/** @type {number} */ columns) => (columns & 0xffff) >= first && columns >> 16 < end;
  const touches = (/** @type {number} */ columns) => (columns & 0xffff) < end && columns >> 16 >= first;
  const name = `${exactTime(from)} to ${to < endNs ? exactTime(to) : "the end"}`.replaceAll("us", "µs");
  return { kind: "time", members: [], has, touches, stretch: [from, to], noun: "Time", name, words };
}

/** A variable of netCDF's is also a dataset of HDF5's, whose name has a slash in front. */
const objectName = (/** @type {import("./data.js").Member} */ object) => object.name.replace(/^\//, "");

/** @type {(kind: import("./data.js").ListedKind, member: import("./data.js").Member) => import("../command.js").Words} */
function filterWords(kind, member) {
  const [, detail, below, key] = member.names.map(text);
  if (kind === "object") return [["--path", shellWord(below)], ["--object", shellWord(objectName(member))]];
  if (kind === "lane") {
    const [noun, number] = member.name.split(" ").slice(-2);
    return member.name.startsWith("log") ? [["", shellWord(key)], [`--${noun}`, number]] : [[`--${noun}`, number]];
  }
  const sharesLine = kind === "site" && membersOf(kind).some((other) => other !== member && other.names[3] === member.names[3]);
  return [[kind === "file" ? "--path" : `--${kind}`, shellWord(sharesLine ? `${key} in ${detail}` : key)]];
}

/** The other files that `--path` keeps with these, as it keeps what is in a folder. @param {import("./data.js").Member[]} files */
function filesBelow(files) {
  const folders = files.map((file) => file.name.replace(/\/?$/, "/"));
  return membersOf("file").filter((file) => folders.some((folder) => file.name.startsWith(folder)) && !files.includes(file));
}

/** @type {(kind: import("./data.js").ListedKind, named: import("./data.js").Member[], name: string) => Selection} */
function ofMembers(kind, named, name) {
  const below = kind === "file" ? filesBelow(named) : [];
  const members = [...named, ...below];
  const positions = new Set(members.map((member) => member.position));
  const words = (kind === "file" ? named : named.slice(0, 1)).flatMap((member) => filterWords(kind, member));
  const fileNoun = named.length > 1 ? "Files" : below.length > 0 ? "Folder" : "File";
  const noun = { site: "Site", file: fileNoun, object: "Object", lane: "", span: "Span" }[kind];
  const has = (/** @type {number} */ member) => positions.has(member);
  return { kind, members, has, touches: has, stretch: null, noun, name, words };
}

/** @type {(address: string) => Selection | null} */
function ofAddress(address) {
  const [, kind, value] = /^(\w+):(.*)$/.exec(address) ?? [];
  if (kind === "time") return ofStretch(value.split("-").map(Number));
  if (kind === "finding") {
    const finding = data.findings[Number(value) - 1];
    const files = finding?.paths.flatMap(([, position]) => (position === null ? [] : membersOf("file")[position])) ?? [];
    if (files.length === 0) return null;
    const part = finding.hasAllPaths && files.length === finding.paths.length ? "" : `${count(files.length)} of `;
    return ofMembers("file", files, `${part}${finding.fileCount} of finding ${value}`);
  }
  if (!Object.hasOwn(data.members, kind)) return null;
  const listed = /** @type {import("./data.js").ListedKind} */ (kind);
  const member = membersOf(listed).find((it) => it.address === address);
  if (!member) return null;
  const twins = kind === "object" ? membersOf(listed).filter((it) => it.names[2] === member.names[2] && objectName(it) === objectName(member)) : [member];
  return ofMembers(listed, twins, member.name);
}

/** `null` for the whole run. @type {Selection | null} */
export let selection = null;

// This is the first follower, so the views see the new selection.
follow(["only"], () => (selection = ofAddress(setting("only") ?? "")));

/** The command for the selection. @param {string} ending */
export const selectionCommand = (ending = "", verb = "report") => command(verb, selection?.words ?? [], ending);
