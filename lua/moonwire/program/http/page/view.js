// A view is one screenful of a page: a toolbar, and below it a list or whatever else can grow.
import { make, toolbar } from "./dom.js";
import { List } from "./list.js";

/** @typedef {import("./server.js").Data} Data */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {(isAsked: boolean) => unknown} refresh is called about once a second; `isAsked` after the operator's own act
 * @property {() => string} [playerFilter] part of the names of the players that the state should list
 */

/**
 * @param {import("./dom.js").Child[]} tools
 * @param {ConstructorParameters<typeof List>[0]} options
 * @param {() => Promise<Data[] | undefined> | Data[] | undefined} load
 * @returns {View}
 */
export function listView(tools, options, load) {
  const list = new List(options);
  let latest = 0;
  return {
    element: make("div", {}, tools.length > 0 && toolbar(...tools), list.element),
    async refresh(isAsked) {
      if (isAsked) list.reset();
      const own = ++latest;
      const items = await load();
      if (own === latest) list.show(items);
    },
  };
}
