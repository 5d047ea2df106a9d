// Makes elements. Whatever comes from the server reaches the page only as a text node.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} properties
 * @param {...Child} children those that are false or missing are left out
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...shown(children));
  return element;
}

/** @param {Child[]} children @returns {(Node | string)[]} */
export function shown(children) {
  return children.flatMap((child) => (child instanceof Node ? child : child || child === 0 ? String(child) : []));
}

/** @param {string} id @returns {HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Leaves a text alone if it is the same, so that a selection in it lasts. @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {string} label @param {() => unknown} onclick @param {string} className @returns {HTMLButtonElement} */
export const button = (label, onclick, className = "") => make("button", { type: "button", onclick, className }, label);

/** @param {string} label @param {HTMLElement} control @returns {HTMLElement} */
export const field = (label, control) => make("label", { className: "field" }, make("span", {}, label), control);

/** @param {[value: string, label: string][]} choices @param {Record<string, any>} properties */
export function select(choices, properties = {}) {
  return make("select", properties, ...choices.map(([value, label]) => make("option", { value }, label)));
}

/** @param {string} label @param {() => unknown} oninput @returns {HTMLInputElement} */
export function searchBox(label, oninput) {
  return make("input", { type: "search", placeholder: label, ariaLabel: label, maxLength: 64, oninput });
}

/** @param {...Child} children @returns {HTMLElement} */
export const toolbar = (...children) => make("div", { className: "toolbar" }, ...children);

/** @param {[label: string, value: Child][]} pairs those without a value are left out @returns {HTMLElement} */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => shown([value]).length > 0);
  return make("dl", {}, ...given.flatMap(([label, value]) => [make("dt", {}, label), make("dd", {}, value)]));
}
