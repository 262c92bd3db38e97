// Builds elements. Strings only ever become text nodes or attribute values, never markup.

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
 * @param {() => void} act
 * @param {Record<string, string>} attributes
 */
export function button(label, act, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

/**
 * Buttons of which one is pressed, at first the first.
 * @param {string} name
 * @param {string[]} labels
 * @param {(index: number) => void} act
 */
export function toggle(name, labels, act) {
  const buttons = labels.map((label, index) =>
    button(label, () => {
      buttons.forEach((each, other) => each.setAttribute("aria-pressed", String(other === index)));
      act(index);
    }, { "aria-pressed": String(index === 0) }),
  );
  return element("div", { role: "group", "aria-label": name }, ...buttons);
}

/** @param {string} words */
export const note = (words = "") => element("p", { class: "note" }, words);

/** A line that says what the pointer or the keyboard is on. */
export const readout = () => element("p", { class: "readout", "aria-live": "polite" });

/**
 * Adds a section to the page, and a link to it.
 * @param {string} title
 * @param {Child[]} controls
 * @param {Child[]} body
 */
export function section(title, controls, ...body) {
  const id = title.toLowerCase().replace("/", "").replaceAll(" ", "-");
  const bar = element("div", { class: "bar" }, element("h2", {}, title), ...controls);
  const made = element("section", { id, "aria-label": title }, bar, ...body);
  document.querySelector("main")?.append(made);
  byId("links").append(element("a", { href: `#${id}` }, title));
  return made;
}
