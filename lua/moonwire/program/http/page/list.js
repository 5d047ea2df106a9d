// A table whose rows stay where they are while somebody may be about to press one.
//
// Rows have one height, and are changed in place. One that has gone is struck out, and a new one is added at the end, or
// else only counted on a button. The rows are put in order when the operator asks, or while a mouse is elsewhere.
import { button, make, setText } from "./dom.js";
import { counted } from "./format.js";

/** @typedef {import("./server.js").Data} Data */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Data) => string | number | undefined} text
 * @property {(item: Data) => string} [tone]
 * @property {string} [className] "wide" is left out on a phone; "small" and "medium" set its width; "wraps" has two
 *   lines; "whole" has all that it needs, and so changes only when the rows are put in order
 */

/** @returns {boolean} */
const isMouseAway = () => matchMedia("(hover: hover)").matches && !document.querySelector("main:hover, dialog[open]");

export class List {
  /** @type {Map<string, {row: HTMLTableRowElement, item: Data}>} */
  #rows = new Map();
  /** @type {Data[]} */
  #items = [];
  #body = make("tbody");
  #empty = make("p", { className: "empty" });
  #news = button("", () => this.#arrange(), "news");
  #isArranged = false;

  /**
   * @param {object} options
   * @param {Column[]} options.columns
   * @param {(item: Data) => string | number} options.key
   * @param {string} options.empty what it says without rows
   * @param {(item: Data) => void} [options.open] is called when a row is pressed
   * @param {boolean} [options.appends] its order is that in which rows come
   */
  constructor(options) {
    this.options = options;
    const titles = options.columns.map(({ title, className }) => make("th", { className: className ?? "" }, title));
    const table = make("table", {}, make("thead", {}, make("tr", {}, ...titles)), this.#body);
    this.element = make("div", { className: "list card" }, this.#news, table, this.#empty);
    this.#news.hidden = true;
  }

  /** Has the next `show` put the rows in order, since the operator has just asked for something. */
  reset() {
    this.#isArranged = false;
  }

  /** @param {Data} item @returns {HTMLTableRowElement} */
  #add(item) {
    const { columns, open, key } = this.options;
    const cells = columns.map(({ className }, index) =>
      make("td", { className: className ?? "" }, make(index === 0 && open ? "button" : "span")),
    );
    const entry = { row: make("tr", { className: open ? "opens" : "" }, ...cells), item };
    entry.row.onclick = () => entry.row.classList.contains("gone") || open?.(entry.item);
    this.#rows.set(String(key(item)), entry);
    return this.#body.appendChild(entry.row);
  }

  #arrange() {
    const keys = this.#items.map((item) => String(this.options.key(item)));
    if (keys.join("\n") !== [...this.#rows.keys()].join("\n")) {
      this.#rows.clear();
      this.#body.replaceChildren();
      for (const item of this.#items) this.#add(item);
    }
    this.#isArranged = false;
    this.#fill();
    this.#isArranged = true;
  }

  #fill() {
    const { columns, key, appends, empty } = this.options;
    const present = new Map(this.#items.map((item) => [String(key(item)), item]));
    let changes = 0;
    for (const [id, item] of present) {
      if (this.#rows.has(id)) continue;
      if (appends || this.#rows.size === 0) this.#add(item);
      else changes++;
    }
    for (const [id, entry] of this.#rows) {
      entry.item = present.get(id) ?? entry.item;
      entry.row.classList.toggle("gone", !present.has(id));
      if (!present.has(id)) changes++;
      columns.forEach(({ text, tone, className }, index) => {
        const content = /** @type {HTMLElement} */ (entry.row.cells[index].firstElementChild);
        if (className !== "whole" || !content.textContent || !this.#isArranged)
          setText(content, String(text(entry.item) ?? ""));
        content.className = tone?.(entry.item) ?? "";
      });
    }
    this.#news.hidden = changes === 0;
    setText(this.#news, `Show ${counted(changes, "change")}`);
    setText(this.#empty, this.#rows.size === 0 ? empty : "");
  }

  /** @param {Data[] | undefined} items nothing leaves the list as it is */
  show(items) {
    if (!items) return;
    this.#items = items;
    if (!this.#isArranged || (isMouseAway() && !this.element.contains(document.activeElement))) this.#arrange();
    else this.#fill();
  }
}
