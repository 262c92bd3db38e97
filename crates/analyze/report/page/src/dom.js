// Builds elements. Strings only ever become text nodes or attribute values, never markup.

import { remembered } from "./unpack.js";

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  fill(made, ...children);
  return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => void} act
 * @param {Record<string, string>} attributes
 */
export function button(label, act, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

/** Dragging over a name, or clicking it again, marks it for copying and chooses nothing. @param {MouseEvent} event */
export function marksText(event) {
  const marked = getSelection();
  return event.detail > 1 || (event.detail === 1 && marked?.isCollapsed === false && /** @type {Node} */ (event.currentTarget).contains(marked.anchorNode));
}

/** A name that loses its start if it does not fit, since a path's end says most. @param {string} name */
export const tail = (name) => element("span", { class: "name tail", title: name }, element("bdi", { dir: "ltr" }, name));

/** @param {Child[]} words */
export const note = (...words) => element("p", { class: "note" }, ...words);

/** A note that changes, and has a fixed height, so that nothing below it moves. */
export const statusLine = () => element("p", { class: "note status" });

/** A line that says what the pointer or the keyboard is on. */
export const readout = () => element("p", { class: "note status readout", "aria-live": "polite" });

/** A patch of colour in a legend. @param {string} kind */
export const swatch = (kind) => element("span", { class: `key ${kind}` });

/** A label on a bar. @type {(part: number, label: string) => HTMLElement} */
export function meter(part, label) {
  const made = element("span", { class: "meter" }, label);
  made.style.backgroundSize = `${Math.min(1, part) * 100}%`;
  return made;
}

/** Asking for a style makes the browser work out all styles that have changed, so each theme asks once. */
const paletteOf = remembered(() => remembered((/** @type {string} */ name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim()));

/** @param {string} name */
export const colour = (name) => paletteOf(document.documentElement.dataset.theme)(name);
