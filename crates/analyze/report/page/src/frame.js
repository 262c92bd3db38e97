// What surrounds the views: the links to them, the bar of the selection, and the theme.

import { follow, navigate, select, setting } from "./address.js";
import { button, byId, element, fill, tail } from "./dom.js";

/** @param {string} title */
const idOf = (title) => title.toLowerCase().replace("/", "").replaceAll(" ", "-");

/** @param {HTMLElement} part */
export const addToPage = (part) => /** @type {HTMLElement} */ (document.querySelector("main")).appendChild(part);

/**
 * A link within the page. The address is taken, so it is a button.
 * @param {string} label
 * @param {string} id
 */
export const jump = (label, id) => button(label, () => {
  byId(id).scrollIntoView();
  byId(id).focus({ preventScroll: true });
}, { class: "link" });

/**
 * Adds a section to the page, and a link to it.
 * @param {string} title
 * @param {import("./dom.js").Child[]} controls
 * @param {import("./dom.js").Child[]} body
 */
export function section(title, controls, ...body) {
  const bar = element("div", { class: "bar" }, element("h2", {}, title), ...controls);
  const link = byId("links").appendChild(jump(title, idOf(title)));
  const made = addToPage(element("section", { id: idOf(title), "aria-label": title, tabindex: "-1" }, bar, ...body));
  const markLink = (/** @type {IntersectionObserverEntry[]} */ changes) => link.classList.toggle("seen", changes[changes.length - 1].isIntersecting);
  new IntersectionObserver(markLink, { rootMargin: "-100px 0px" }).observe(made);
  return made;
}

/**
 * Stands for a view that the input cannot supply.
 * @param {string} title
 * @param {string} why
 */
export function absent(title, why) {
  addToPage(element("p", { id: idOf(title), class: "absent" }, element("b", {}, `${title}: `), ...why.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part))));
}

/**
 * Says what is selected, in the bar that stays in view.
 * @param {{noun: string, name: string} | null} selected
 * @param {string} figures
 */
export function showSelected(selected, figures) {
  const widen = button("✕", () => select(null), { "aria-label": "Show the whole run", title: "Show the whole run (Esc)" });
  fill(
    byId("choice"),
    selected ? element("span", { class: "chip" }, widen, selected.noun, tail(selected.name)) : element("b", {}, "Everything"),
    element("span", { class: "faint figures" }, figures),
  );
}

/** @param {string} title */
export function startPage(title) {
  document.title = `${title} – Wakeline`;
  const [system, root] = [matchMedia("(prefers-color-scheme: dark)"), document.documentElement];
  const apply = () => {
    const isDark = setting("theme") === null ? system.matches : setting("theme") === "dark";
    root.dataset.theme = isDark ? "dark" : "light";
    byId("theme").textContent = isDark ? "Light" : "Dark";
    dispatchEvent(new Event("themechange"));
  };
  byId("theme").addEventListener("click", () => navigate({ theme: root.dataset.theme === "dark" ? "light" : "dark" }));
  system.addEventListener("change", apply);
  follow(["theme"], apply);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !(event.target instanceof HTMLInputElement)) select(null);
  });
}
