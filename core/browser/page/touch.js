/**
 * Controls on a touch screen for the keys that mods ask about while they are held. WASD and the arrows each become a pad
 * with eight directions, and any other key a button. The style sheet hides them where there is a mouse.
 */
import { byId, keyedList, make } from "./dom.js";
import { say } from "./words.js";

/** @import { Client } from "../client/index.js" */
/** @typedef {import("./dom.js").View<string[]>} Control its item is its keys */

/** Up, down, left and right. */
const WASD = ["w", "s", "a", "d"];
const ARROWS = ["up", "down", "left", "right"];

/** The share of a pad's radius in which no key is down. */
const DEAD_ZONE = 0.25;
const EIGHTH = Math.sin(Math.PI / 8);
const MAX_BUTTONS = 8;

/**
 * Has an element hold keys down for as long as it is touched.
 * @param {Client} client
 * @param {HTMLElement} element
 * @param {(x: number, y: number) => string[]} keysAt is given the place, from -1 to 1 each way
 */
function holdWhileTouched(client, element, keysAt) {
  /** @type {string[]} */
  let held = [];
  /** @param {string[]} keys */
  function hold(keys) {
    for (const key of held) if (!keys.includes(key)) client.key(key, false);
    for (const key of keys) if (!held.includes(key)) client.key(key, true);
    held = keys;
    element.classList.toggle("held", keys.length > 0);
  }
  /** @param {PointerEvent} event */
  function follow({ pointerId, clientX, clientY }) {
    if (!element.hasPointerCapture(pointerId)) return;
    const { left, top, width, height } = element.getBoundingClientRect();
    hold(keysAt(((clientX - left) / width) * 2 - 1, ((clientY - top) / height) * 2 - 1));
  }
  element.onpointerdown = (event) => {
    element.setPointerCapture(event.pointerId);
    follow(event);
  };
  element.onpointermove = follow;
  element.oncontextmenu = (event) => event.preventDefault();
  element.addEventListener("lostpointercapture", () => hold([]));
}

/**
 * @param {Client} client
 * @param {string[]} keys
 * @returns {Control}
 */
function viewPad(client, keys) {
  const labels = keys === ARROWS ? ["↑", "↓", "←", "→"] : keys.map((key) => key.toUpperCase());
  const element = make("div", "pad", ...labels.map((label) => make("span", "", label)));
  holdWhileTouched(client, element, (x, y) => {
    const reach = Math.hypot(x, y);
    return reach < DEAD_ZONE ? [] : keys.filter((_, index) => ([-y, y, -x, x][index] ?? 0) / reach > EIGHTH);
  });
  return { element, show() {} };
}

/**
 * @param {Client} client
 * @param {string[]} keys
 * @returns {Control}
 */
function viewButton(client, [key = ""]) {
  const element = make("div", "trigger", key === "space" ? say("space") : key.toUpperCase());
  holdWhileTouched(client, element, () => [key]);
  return { element, show() {} };
}

/** @param {Client} client */
export function makeTouchControls(client) {
  const show = keyedList(
    byId("touch"),
    (/** @type {string[]} */ keys) => keys.join(),
    (keys) => (keys.length > 1 ? viewPad : viewButton)(client, keys),
  );
  return (/** @type {string[]} */ polled) => {
    const hasWasd = polled.includes("a") && polled.includes("d");
    const hasArrows = ARROWS.some((key) => polled.includes(key));
    const others = [...new Set(polled)].filter((key) => !ARROWS.includes(key) && !(hasWasd && WASD.includes(key)));
    const buttons = others.slice(0, MAX_BUTTONS).map((key) => [key]);
    show([...(hasWasd ? [WASD] : []), ...buttons, ...(hasArrows ? [ARROWS] : [])]);
  };
}
