// A table that sorts and searches, and shows its rows a page at a time.

import { button, element, fill, note, section } from "./dom.js";
import { count } from "./format.js";

const PAGE_ROWS = 50;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} heading
 * @property {boolean} [isText] Text is searched, and sorts upwards first.
 * @property {(row: Row) => string | number | null} value
 * @property {(row: Row) => import("./dom.js").Child[]} cell
 */

/**
 * Adds a section with an empty table, and returns the function that sets its rows and its note.
 * @template Row
 * @param {string} title
 * @param {Column<Row>[]} columns
 * @param {number | null} firstSort The column to sort by; `null` keeps the rows' own order.
 * @param {(row: Row) => boolean} isChosen
 */
export function tableSection(title, columns, firstSort, isChosen = () => false) {
  /** @type {Row[]} */
  let rows = [];
  let [sortColumn, ascends, shown] = [firstSort, false, PAGE_ROWS];
  const search = element("input", { type: "search", placeholder: "Search", "aria-label": `Search ${title.toLowerCase()}` });
  const [body, footer, remark] = [element("tbody"), note(), note()];
  const more = button("Show more", () => {
    shown *= 4;
    draw();
  });
  const headings = columns.map(({ heading, isText }, index) => {
    const sort = () => {
      ascends = sortColumn === index ? !ascends : isText === true;
      sortColumn = index;
      draw();
    };
    return element("th", { scope: "col", class: isText ? "text" : "" }, button(heading, sort, { class: "link" }));
  });

  function matching() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => {
      const searched = columns.filter((column) => column.isText).map((column) => column.value(row)).join(" ").toLowerCase();
      return words.every((word) => searched.includes(word));
    });
    if (sortColumn === null) return found;
    const { value } = columns[sortColumn];
    return found.sort((a, b) => {
      const [first, second] = [value(a) ?? -1, value(b) ?? -1];
      return (first < second ? -1 : Number(first > second)) * (ascends ? 1 : -1);
    });
  }

  function draw() {
    const found = matching();
    const focused = [...body.children].findIndex((row) => row.contains(document.activeElement));
    fill(body, ...found.slice(0, shown).map((row) =>
      element("tr", { class: isChosen(row) ? "chosen" : "" }, ...columns.map((column) =>
        element("td", { class: column.isText ? "text" : "" }, ...column.cell(row)),
      )),
    ));
    body.children[focused]?.querySelector("button")?.focus({ preventScroll: true });
    headings.forEach((heading, index) => {
      heading.setAttribute("aria-sort", index !== sortColumn ? "none" : ascends ? "ascending" : "descending");
    });
    more.hidden = found.length <= shown;
    const nothing = found.length === 0 && search.value !== "" && "Nothing matches.";
    fill(footer, more.hidden ? nothing : `${count(shown)} of ${count(found.length)} rows.`);
  }

  search.addEventListener("input", draw);
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  section(title, [search], element("div", { class: "scroll" }, table, footer, more), remark);
  return (/** @type {Row[]} */ newRows, /** @type {string} */ words) => {
    rows = newRows;
    fill(remark, words !== "" && words);
    draw();
  };
}

/** @param {number} part */
export function meter(part) {
  const bar = element("span");
  bar.style.width = `${Math.min(1, part) * 100}%`;
  return element("span", { class: "meter" }, bar);
}
