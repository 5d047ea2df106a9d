/** Small helpers for the page. Whatever a server says reaches it only as a text node or an attribute's value. */

const STYLES = new Set(["bold", "dim", "grey", "red", "green", "yellow", "blue", "magenta", "cyan"]);

/**
 * The kind is only for the type checker.
 * @type {<T extends HTMLElement = HTMLElement>(id: string, kind?: new () => T) => T}
 */
export const byId = (id) => /** @type {any} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// The next three run in each frame, and touch the document only if something differs.

/**
 * @param {Element} element
 * @param {string | undefined} text
 */
export function setText(element, text = "") {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string | number | boolean | undefined} value undefined removes it
 */
export function setAttribute(element, name, value) {
  if (value === undefined) element.removeAttribute(name);
  else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
}

/**
 * @param {Element} element
 * @param {string | undefined} style a mod's
 */
export const setStyle = (element, style) =>
  setAttribute(element, "data-style", STYLES.has(style ?? "") ? style : undefined);

/**
 * What shows one item, from frame to frame.
 * @template Item
 * @typedef {{element: HTMLElement, show: (item: Item, index: number) => void}} View
 */

/**
 * Makes a function that shows a list of items in an element. An item keeps its view for as long as it keeps its key,
 * and with that the focus and any text that is half typed.
 * @template Item
 * @param {HTMLElement} parent
 * @param {(item: Item, index: number) => string | number} keyOf it need not be unique
 * @param {(item: Item) => View<Item>} makeView
 * @returns {(items: Item[]) => void}
 */
export function keyedList(parent, keyOf, makeView) {
  /** @type {Map<string, View<Item>>} */
  let views = new Map();
  return (items) => {
    /** @type {Map<string, View<Item>>} */
    const next = new Map();
    /** @type {Map<string | number, number>} */
    const repeats = new Map();
    items.forEach((item, index) => {
      const name = keyOf(item, index);
      repeats.set(name, (repeats.get(name) ?? 0) + 1);
      const key = `${repeats.get(name)} ${name}`;
      const view = views.get(key) ?? makeView(item);
      next.set(key, view);
      view.show(item, index);
    });
    for (const [key, { element }] of views) if (!next.has(key)) element.remove();
    views = next;

    const focused = document.activeElement;
    let place = parent.firstElementChild;
    for (const { element } of next.values()) {
      if (element === place) place = place.nextElementSibling;
      else parent.insertBefore(element, place);
    }
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  };
}

/**
 * Runs a function when a button is pressed. One that was clicked gives the keys back to the game, so that the space bar
 * does not press it again.
 * @param {HTMLElement} button
 * @param {() => void} fn
 * @param {AbortSignal} [signal] ends it
 */
export function onPress(button, fn, signal) {
  const press = (/** @type {MouseEvent} */ event) => {
    if (event.detail) button.blur();
    fn();
  };
  button.addEventListener("click", press, { signal });
}
