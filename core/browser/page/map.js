/**
 * The map widget: what the pointer and the keyboard do on it. A canvas says nothing to a screen reader, so the items
 * that have a label or an action are also a list, which is visible only while it has the focus.
 */
import { byId, keyedList, make, setAttribute, setText } from "./dom.js";
import { MapCanvas } from "./map_canvas.js";
import { say } from "./words.js";

/** @import { MapItem, MapWidget, Point } from "../client/types.js" */
/** @import { View } from "./dom.js" */
/** @import { Owner } from "./panels.js" */

/** How far from an item, in CSS pixels, a click or a tap is still on it. */
const REACH = { mouse: 14, touch: 24 };
const CURSOR_STEPS = 40;
const MAX_LISTED = 200;

/** @type {Map<string, [string, number, number]>} each arrow's name for a mod, and its direction */
const ARROWS = new Map([
  ["ArrowUp", ["up", 0, -1]],
  ["ArrowDown", ["down", 0, 1]],
  ["ArrowLeft", ["left", -1, 0]],
  ["ArrowRight", ["right", 1, 0]],
]);

/**
 * @param {MapWidget} map
 * @param {Point} point
 */
const contains = (map, { x, y }) => x >= map.x && x <= map.x + map.width && y >= map.y && y <= map.y + map.height;

/**
 * @param {Owner} owner
 * @param {MapItem} item
 * @returns {View<MapItem>}
 */
function viewItem(owner, item) {
  const name = make(item.on_click === undefined ? "span" : "button");
  name.onclick = () => owner.act(item.on_click);
  return { element: make("li", "", name), show: (next) => setText(name, (item = next).label || item.glyph) };
}

/**
 * @param {Owner} owner
 * @returns {View<MapWidget>}
 */
export function viewMap(owner) {
  const canvas = new MapCanvas();
  const { element: surface } = canvas;
  const list = make("ul", "legend");
  const showItems = keyedList(
    list,
    (/** @type {MapItem} */ item) => `${item.on_click === undefined} ${item.label}`,
    (item) => viewItem(owner, item),
  );
  /** @type {MapWidget} */
  let map;
  /** @type {MapItem[]} */
  let items = [];
  /** @type {(Point & {pressed: boolean}) | undefined} in CSS pixels, since a map can move under a still pointer */
  let pointer;
  /** @type {Point | undefined} the keyboard's, in the map's coordinates */
  let cursor;

  /**
   * @param {Point} pixels
   * @param {number} reach
   */
  function findItem(pixels, reach) {
    let nearest;
    for (const item of items.filter(({ on_click }) => on_click !== undefined)) {
      const { x, y } = canvas.toPixels(item);
      const distance = Math.hypot(x - pixels.x, y - pixels.y);
      if (distance <= reach) [nearest, reach] = [item, distance];
    }
    return nearest;
  }

  /**
   * @param {Point} pixels
   * @param {number} reach
   */
  function click(pixels, reach) {
    const [item, at] = [findItem(pixels, reach), canvas.toMap(pixels)];
    if (item) owner.act(item.on_click);
    else if (contains(map, at)) owner.act(map.on_click, at.x, at.y);
  }

  function reportPointer() {
    const at = pointer ? canvas.toMap(pointer) : cursor;
    owner.point(at && contains(map, at) ? { ...at, pressed: Boolean(pointer?.pressed) } : null);
  }

  /** @param {PointerEvent} event */
  function follow({ offsetX, offsetY, buttons }) {
    [pointer, cursor] = [{ x: offsetX, y: offsetY, pressed: (buttons & 1) === 1 }, undefined];
    reportPointer();
  }

  function forget() {
    pointer = cursor = undefined;
    reportPointer();
  }

  /** @param {KeyboardEvent} event */
  function steerCursor(event) {
    const [name, across = 0, down = 0] = ARROWS.get(event.key) ?? [];
    const isTaken =
      !event.shiftKey &&
      byId("game")
        .dataset.polled?.split(" ")
        .includes(name ?? "");
    if (event.key === "Enter" && cursor) click(canvas.toPixels(cursor), REACH.mouse);
    else if (name && !isTaken) {
      const step = Math.max(map.width, map.height) / CURSOR_STEPS;
      cursor ??= { x: map.x + map.width / 2, y: map.y + map.height / 2 };
      const next = { x: cursor.x + across * step, y: cursor.y + down * step };
      [pointer, cursor] = [undefined, contains(map, next) ? next : cursor];
    } else return;
    event.preventDefault();
  }

  Object.assign(surface, {
    tabIndex: 0,
    role: "application",
    onblur: () => cursor && forget(),
    onkeydown: steerCursor,
  });
  Object.assign(surface, { onpointerdown: follow, onpointermove: follow, onpointerup: follow, onpointerleave: forget });
  surface.onclick = (event) => {
    const isTouch = "pointerType" in event && event.pointerType === "touch";
    click({ x: event.offsetX, y: event.offsetY }, isTouch ? REACH.touch : REACH.mouse);
  };
  list.ariaLabel = say("map_items");

  return {
    element: make("div", "map", surface, list),
    show(next) {
      map = next;
      items = map.items.filter((item) => contains(map, item));
      surface.style.aspectRatio = String(Math.max(0.5, Math.min(8, map.width / map.height)));
      canvas.draw(map, items, cursor);
      setAttribute(surface, "aria-label", `${owner.title()}. ${say("map")}`);
      setAttribute(surface, "data-is-on-item", (pointer && Boolean(findItem(pointer, REACH.mouse))) || undefined);
      showItems(items.filter(({ label, on_click }) => label || on_click !== undefined).slice(0, MAX_LISTED));
      if (pointer || cursor) reportPointer();
    },
  };
}
