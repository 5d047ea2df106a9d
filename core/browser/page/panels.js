/** The mods' panels. Those with a map take the stage, and the others go beside it. */
import { byId, keyedList, make, setAttribute, setText } from "./dom.js";
import { viewList } from "./list.js";
import { viewMap } from "./map.js";
import { viewButton, viewGauge, viewInput, viewText } from "./widgets.js";

/** @import { Client, Widget } from "../client/index.js" */
/** @import { Panel } from "../client/types.js" */
/** @import { View } from "./dom.js" */

/**
 * What a widget's view can do to its panel, as that is in the current frame.
 * @typedef {object} Owner
 * @property {() => string} title
 * @property {(action: number | undefined, first?: number | string, second?: number) => void} act
 * @property {(at: {x: number, y: number, pressed: boolean} | null) => void} point
 */

/** @type {Map<string, (owner: Owner) => View<any>>} */
const VIEWS = new Map(
  Object.entries({
    text: viewText,
    gauge: viewGauge,
    button: viewButton,
    input: viewInput,
    list: viewList,
    map: viewMap,
  }),
);

/** @param {Panel} panel */
const hasMap = (panel) => panel.widgets.some(({ kind }) => kind === "map");

/**
 * @param {Client} client
 * @param {Panel} panel
 * @returns {View<Panel>}
 */
function viewPanel(client, panel) {
  const [heading, body] = [make("h2"), make("div", "widgets")];
  const element = make("section", "panel", heading, body);
  /** @type {Owner} */
  const owner = {
    title: () => panel.title,
    act: (action, first, second) => action !== undefined && client.act(panel.slot, action, first, second),
    point: (at) => client.pointer(at && { ...at, slot: panel.slot, title: panel.title }),
  };
  const showWidgets = keyedList(
    body,
    (/** @type {Widget} */ widget) => (widget.kind === "input" ? `input ${widget.id}` : widget.kind),
    ({ kind }) => /** @type {View<Widget>} */ (VIEWS.get(kind)?.(owner)),
  );
  return {
    element,
    show(next) {
      panel = next;
      setText(heading, panel.title);
      setAttribute(element, "aria-label", panel.title);
      showWidgets(panel.widgets.filter(({ kind }) => VIEWS.has(kind)));
    },
  };
}

/** @param {Client} client */
export function makePanels(client) {
  /** @param {string} id */
  const listIn = (id) =>
    keyedList(
      byId(id),
      (/** @type {Panel} */ { mod, title }) => `${mod} ${title}`,
      (panel) => viewPanel(client, panel),
    );
  const [showStage, showSide] = [listIn("stage"), listIn("panels")];
  return (/** @type {Panel[]} */ panels) => {
    const maps = panels.filter(hasMap);
    setAttribute(byId("game"), "data-has-map", maps.length > 0 || undefined);
    showStage(maps.length ? maps : panels);
    showSide(maps.length ? panels.filter((panel) => !maps.includes(panel)) : []);
  };
}
