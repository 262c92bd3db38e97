// Numbers for people, in the units of the terminal's report.

/** @param {number} value */
const decimalsOf = (value) => (value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);

/**
 * Three significant digits in the largest unit that fits; the first unit is exact.
 * @param {number} number
 * @param {number} step
 * @param {string[]} units
 */
function scaled(number, step, units) {
  let [value, unit] = [Math.round(number), 0];
  while (Math.round(value) >= step && unit + 1 < units.length) {
    value /= step;
    unit += 1;
  }
  const digits = value.toFixed(unit === 0 ? 0 : decimalsOf(value));
  return `${value >= 1e4 ? count(Number(digits)) : digits} ${units[unit]}`;
}

/** @param {number} number */
export const count = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");

/** @param {number} ns */
export const duration = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);

/** @param {number} number */
export const bytes = (number) => scaled(number, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);

/** @param {number} perSecond */
export const rate = (perSecond) => `${bytes(perSecond)}/s`;

/** @param {number} number */
export const ratio = (number) => `${number.toFixed(decimalsOf(number))}×`;

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

/** A time with all its digits, as `--since` takes it. @param {number} ns */
export function exactTime(ns) {
  const power = Math.min(3, Math.floor((String(ns).length - 1) / 3));
  return `${ns / 1000 ** power}${["ns", "us", "ms", "s"][power]}`;
}

/**
 * A part is never rounded to nothing or to everything.
 * @param {number} part
 */
export function share(part) {
  const percent = Math.round(part * 100);
  if (percent === 0 && part > 0) return "<1%";
  return percent === 100 && part < 1 ? ">99%" : `${percent}%`;
}

/**
 * Round values within a range, about `wanted` of them, each with a label that tells it from the next.
 * @param {number} low
 * @param {number} high
 * @param {number} wanted
 * @param {"ns" | "bytes"} unit
 * @returns {[value: number, label: string][]}
 */
export function ticks(low, high, wanted, unit) {
  const [base, names] = unit === "ns" ? [1000, ["ns", "µs", "ms", "s"]] : [1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]];
  const power = Math.min(names.length - 1, Math.floor(Math.log(Math.max(1, high)) / Math.log(base)));
  const size = base ** power;
  const rough = Math.max(1, (high - low) / Math.max(1, wanted)) / size;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const decimals = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
  const first = Math.ceil(low / size / step);
  const length = Math.max(0, Math.floor(high / size / step) - first + 1);
  return Array.from({ length }, (_, index) => {
    const value = (first + index) * step;
    return [value * size, `${value.toFixed(decimals)} ${names[power]}`];
  });
}
