// A table that sorts and searches. Its height is fixed, so a selection moves nothing else on the
// page, and only the rows near the view are in the document.

import { setting, toggleSelection } from "./address.js";
import { button, element, fill, marksText, statusLine } from "./dom.js";
import { section } from "./frame.js";
import { matcher } from "./search.js";

const ROWS_IN_VIEW = 10;
/** Rows are replaced this many at a time, and three times as many are there. */
const ROW_STEP = 12;
const HEADING_PIXELS = 30;
const LEAST_NAME_PIXELS = 200;
/** Long enough for a second click to follow. */
const CLICK_WAIT_MS = 350;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @template Row */
export class Table {
  /** @type {Row[]} */
  rows = [];
  /** Those that the search finds, in order. @type {Row[]} */
  found = [];
  /** The position of the first row in the document. */
  first = -1;
  ascends = false;
  /** The address of the row that Tab stops at. @type {string | null} */
  active = null;
  /** Whether choosing a row leaves the rows as they are. */
  isSteady = true;
  clickTimer = 0;
  body = element("tbody");
  status = statusLine();

  /**
   * @param {string} title
   * @param {import("./columns.js").Column<Row>[]} columns
   * @param {object} options
   * @param {number} options.rows How many it has with nothing selected.
   * @param {number} [options.sortBy] Without it, the rows keep their own order.
   * @param {boolean} [options.hasTwoLines]
   * @param {(row: Row) => string} [options.address] What choosing a row selects.
   * @param {import("./dom.js").Child[]} [options.controls]
   */
  constructor(title, columns, { rows, sortBy = -1, hasTwoLines = false, address, controls = [] }) {
    this.columns = columns;
    this.sortBy = sortBy;
    this.address = address;
    this.rowPixels = hasTwoLines ? 46 : 29;
    this.search = element("input", { type: "search", placeholder: "Words or globs", "aria-label": `Search ${title.toLowerCase()}` });
    this.search.addEventListener("input", () => this.rearrange());
    this.headings = columns.map(({ heading, isText, width }, index) => {
      const sort = () => {
        this.ascends = this.sortBy === index ? !this.ascends : isText === true;
        this.sortBy = index;
        this.rearrange();
      };
      const made = element("th", { scope: "col", class: isText ? "text" : "" }, button(heading, sort, { class: "link" }));
      if (width > 0) made.style.width = `${width}px`;
      return made;
    });
    this.table = element("table", { class: hasTwoLines ? "two" : "" }, element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    this.table.style.minWidth = `${columns.reduce((sum, column) => sum + (column.width || LEAST_NAME_PIXELS), 0)}px`;
    this.table.style.setProperty("--row", `${this.rowPixels}px`);
    this.scroller = element("div", { class: "scroll" }, this.table);
    // The half row shows that there are more, and otherwise leaves room for a scroll bar.
    this.scroller.style.height = `${HEADING_PIXELS + Math.min(rows, ROWS_IN_VIEW) * this.rowPixels + 16}px`;
    this.scroller.addEventListener("scroll", () => this.showRowsAt(this.scroller.scrollTop));
    this.body.addEventListener("keydown", (event) => this.moveFocus(event));
    this.section = section(title, [...controls, rows > 5 && this.search], this.scroller, this.status);
  }

  /**
   * The same array as before keeps its elements, and with them the focus and any marked text.
   * @param {Row[]} rows
   * @param {import("./dom.js").Child[]} words
   */
  show(rows, ...words) {
    fill(this.status, ...words);
    if (rows !== this.rows) {
      this.rows = rows;
      this.rearrange(this.address ? setting("only") : null);
    }
    this.mark();
  }

  /** @param {string | null} revealed The address of a row to bring into view, in place of the first. */
  rearrange(revealed = null) {
    const { columns, sortBy, ascends } = this;
    const [matches, searched] = [matcher(this.search.value), columns.filter((column) => column.isText)];
    const rows = this.search.value === "" ? this.rows : this.rows.filter((row) => matches(searched.map((it) => it.value(row) ?? "").join(" ")));
    const keyed = rows.map((row) => ({ row, key: columns[sortBy]?.value(row) ?? -Infinity }));
    const compare = columns[sortBy]?.isText ? byName : (/** @type {any} */ a, /** @type {any} */ b) => Number(a > b) - Number(a < b);
    this.found = keyed.sort((a, b) => compare(/** @type {any} */ (a.key), /** @type {any} */ (b.key)) * (ascends ? 1 : -1)).map(({ row }) => row);
    this.headings.forEach((heading, index) => heading.setAttribute("aria-sort", index !== sortBy ? "none" : ascends ? "ascending" : "descending"));
    const kept = revealed ?? (this.body.contains(document.activeElement) ? this.active : null);
    const top = Math.max(0, this.indexOf(kept) - ROWS_IN_VIEW / 2) * this.rowPixels;
    const wasScrolled = this.top;
    this.first = -1;
    this.showRowsAt(top);
    // Setting it lays out the page, so it is left alone where it can be.
    if (top > 0 || wasScrolled > 0) this.scroller.scrollTop = top;
  }

  top = 0;

  /** @param {string | null} address */
  indexOf(address) {
    return address === null ? -1 : this.found.findIndex((row) => this.address?.(row) === address);
  }

  /** @param {number} top */
  showRowsAt(top) {
    this.top = top;
    const first = Math.max(0, Math.floor(top / this.rowPixels / ROW_STEP - 0.5)) * ROW_STEP;
    if (first === this.first) return;
    this.first = first;
    const hadFocus = this.body.contains(document.activeElement);
    const shown = this.found.slice(first, first + 3 * ROW_STEP);
    const spacer = (/** @type {number} */ rows) => {
      const made = element("tr", { "aria-hidden": "true" });
      made.style.height = `${rows * this.rowPixels}px`;
      return rows > 0 && made;
    };
    const why = this.rows.length > 0 ? "Nothing matches." : "No row for the selection.";
    const nothing = shown.length === 0 && element("tr", {}, element("td", { class: "text faint", colspan: String(this.columns.length) }, why));
    fill(this.body, spacer(first), ...shown.map((row) => this.rowElement(row)), spacer(this.found.length - first - shown.length), nothing);
    const stop = this.mark();
    if (hadFocus) stop?.focus({ preventScroll: true });
  }

  /** @param {Row} row */
  rowElement(row) {
    const cells = this.columns.map(({ isText, value, cell }) =>
      element("td", isText ? { class: "text" } : { "data-value": String(value(row) ?? 0) }, ...cell(row)));
    const made = element("tr", { class: "row" }, ...cells);
    const address = this.address?.(row);
    if (address === undefined) return made;
    made.dataset.address = address;
    cells[0].prepend(element("button", { type: "button", class: "pick", "aria-label": `Only ${this.columns[0].value(row)}` }));
    made.addEventListener("click", (event) => {
      clearTimeout(this.clickTimer);
      const isOnName = /** @type {Element} */ (event.target).closest(".name, code") !== null;
      if (isOnName && marksText(event)) return;
      this.active = address;
      if (isOnName && !this.isSteady) this.clickTimer = setTimeout(() => toggleSelection(address), CLICK_WAIT_MS);
      else toggleSelection(address);
    });
    return made;
  }

  /** Marks the selected row, and returns the one button that Tab stops at. */
  mark() {
    const picks = [.../** @type {NodeListOf<HTMLElement>} */ (this.body.querySelectorAll(".pick"))];
    const addressOf = (/** @type {HTMLElement} */ pick) => pick.closest("tr")?.dataset.address;
    const stop = picks.find((pick) => addressOf(pick) === this.active) ?? picks[0];
    for (const pick of picks) {
      pick.setAttribute("aria-pressed", String(addressOf(pick) === setting("only")));
      pick.tabIndex = pick === stop ? 0 : -1;
    }
    return /** @type {HTMLElement | undefined} */ (stop);
  }

  /** @param {KeyboardEvent} event */
  moveFocus(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const from = /** @type {Element} */ (event.target).closest("tr")?.dataset.address;
    if (step === undefined || from === undefined) return;
    event.preventDefault();
    const row = this.found[this.indexOf(from) + step];
    if (row === undefined) return;
    this.active = this.address?.(row) ?? null;
    this.mark()?.focus();
  }
}
