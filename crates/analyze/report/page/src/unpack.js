// Reads the data that `crates/analyze/report/src/html` writes. Names are positions in a table of
// texts, and long lists are strings of numbers, which `packing.rs` there describes.

/**
 * @typedef {string} Packed
 * @typedef {{calls: number, ns: number, read: number, written: number, sampled: number, mpiio: number, failed: number}} Cost
 * @typedef {{members: [number, number], cost: Cost}} Cell
 * @typedef {[name: number, detail: number, below: number, key: number]} Names
 */

export const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {(position: number) => string} */
export const text = (position) => embedded.texts[position];

/** @type {(keyof Cost)[]} */
const COST_FIELDS = ["calls", "ns", "read", "written", "sampled", "mpiio", "failed"];

/** @returns {Cost} */
export const noCost = () => ({ calls: 0, ns: 0, read: 0, written: 0, sampled: 0, mpiio: 0, failed: 0 });

/** @type {(sum: Cost, more: Cost, sign?: number) => Cost} */
export function addCost(sum, more, sign = 1) {
  for (const field of COST_FIELDS) sum[field] += sign * more[field];
  return sum;
}

/** The time in calls, page faults and I/O libraries. @param {Cost} cost */
export const wholeNs = (cost) => cost.ns + cost.sampled;

/** A number that was stored with three significant digits. @param {number} code */
export const rounded = (code) => Math.floor(code / 20) * 10 ** (code % 20);

export class Numbers {
  at = 0;

  /** @param {Packed} packed */
  constructor(packed) {
    this.packed = packed;
  }

  next() {
    let [number, unit] = [0, 1];
    for (;;) {
      const letter = this.packed.charCodeAt(this.at++);
      if (!(letter < 93)) return number + (letter - 93) * unit;
      number += (letter - (letter > 60 ? 36 : 35)) * unit;
      unit *= 32;
    }
  }

  /** A position, or -1. */
  position() {
    return this.next() - 1;
  }

  /** @param {number} length */
  sparse(length) {
    const [bits, numbers] = [this.next(), new Array(length)];
    for (let bit = 0; bit < length; bit++) numbers[bit] = bits & (1 << bit) ? this.next() : 0;
    return /** @type {number[]} */ (numbers);
  }

  /** @returns {Cost} */
  cost() {
    const [calls, ns, read, written, sampled, mpiio, failed] = this.sparse(COST_FIELDS.length);
    return { calls, ns, read, written, sampled, mpiio, failed };
  }

  /**
   * Reads records up to the end.
   * @template Item
   * @param {(numbers: Numbers) => Item} read
   */
  rest(read) {
    const items = [];
    while (this.at < this.packed.length) items.push(read(this));
    return items;
  }
}

/** @param {Packed} packed */
export const unpackCost = (packed) => new Numbers(packed).cost();

/** @type {(packed: Packed) => Cell[]} */
export function unpackTable(packed) {
  let first = 0;
  return new Numbers(packed).rest((numbers) => ({ members: [(first += numbers.next()), numbers.next()], cost: numbers.cost() }));
}

/**
 * Remembers a function's result for each argument.
 * @template Key, Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value}
 */
export function remembered(compute) {
  const known = new Map();
  return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
}
