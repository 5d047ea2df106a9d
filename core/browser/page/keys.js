/** The keyboard: the keys that mods have bound, and those that they ask about while they are held. */
import { byId, keyedList, make, onPress, setAttribute, setText } from "./dom.js";

/** @import { Client, Screen } from "../client/index.js" */
/** @typedef {Screen["keys"][number]} Binding */

const NAMES = new Map([
  ["ArrowUp", "up"],
  ["ArrowDown", "down"],
  ["ArrowLeft", "left"],
  ["ArrowRight", "right"],
  [" ", "space"],
]);

/** @param {EventTarget | null} target */
const takesText = (target) => target instanceof Element && Boolean(target.closest("input, select, dialog"));

/**
 * Keys that follow each other with one label, such as the four that walk, are shown as one.
 * @param {Binding[]} bindings
 */
function groupByLabel(bindings) {
  /** @type {Binding[][]} */
  const groups = [];
  for (const binding of bindings) {
    const last = groups.at(-1);
    if (last?.[0]?.label === binding.label) last.push(binding);
    else groups.push([binding]);
  }
  return groups;
}

export class Keys {
  #client;
  #showGroups;
  /** @type {Pick<Screen, "keys" | "polled">} */
  #screen = { keys: [], polled: [] };
  /** @type {Map<string, string>} the name of each key that is down, by its place on the keyboard */
  #held = new Map();

  /**
   * @param {Client} client
   * @param {AbortSignal} signal ends it
   */
  constructor(client, signal) {
    this.#client = client;
    this.#showGroups = keyedList(
      byId("keys"),
      (/** @type {Binding[]} */ group) => group.map(({ slot, key }) => `${slot} ${key}`).join(" "),
      (group) => this.#viewGroup(group),
    );
    // A map has its turn first, so that it can take the arrows that no mod uses.
    addEventListener("keydown", (event) => this.#press(event), { signal });
    addEventListener("keyup", (event) => this.#release(event), { signal });
    addEventListener("blur", () => this.#releaseAll(), { signal });
    addEventListener("focusin", ({ target }) => takesText(target) && this.#releaseAll(), { signal });
  }

  /**
   * One key is a button with its label. Several are a button each, and the label once.
   * @param {Binding[]} group
   * @returns {import("./dom.js").View<Binding[]>}
   */
  #viewGroup(group) {
    const label = make("span");
    const buttons = group.map(({ key }, index) => {
      const button = make("button", "", make("kbd", "", key));
      onPress(button, () => group[index] && this.#client.act(group[index].slot, group[index].action));
      return button;
    });
    const element = make("div", "", ...buttons);
    element.role = "group";
    (buttons.length === 1 ? (buttons[0] ?? element) : element).append(label);
    return {
      element,
      show(next) {
        group = next;
        setText(label, group[0]?.label);
        setAttribute(element, "aria-label", group[0]?.label);
      },
    };
  }

  /** @param {Screen} screen */
  show(screen) {
    this.#screen = screen;
    this.#showGroups(groupByLabel(screen.keys));
    byId("game").dataset.polled = screen.polled.map(({ key }) => key).join(" ");
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (key === "Escape" && target instanceof HTMLElement && !target.closest("dialog")) target.blur();
    const isChord =
      event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph")) || (event.altKey && !event.ctrlKey);
    if (byId("game").hidden || event.defaultPrevented || isChord || takesText(target)) return;
    if ((key === " " || key === "Enter") && target instanceof HTMLButtonElement) return;
    if (key === "/" || key === "Enter") return this.#startTyping(event);
    const name = NAMES.get(key) ?? (/^\P{C}$/u.test(key) ? key : undefined);
    if (!name) return;
    const binding = this.#screen.keys.find((bound) => bound.key === key);
    if (binding || this.#screen.polled.some((polled) => polled.key === name.toLowerCase())) event.preventDefault();
    if (event.repeat) return;
    this.#held.set(event.code, name);
    this.#client.key(name, true);
    if (binding) this.#client.act(binding.slot, binding.action);
  }

  /** @param {KeyboardEvent} event a slash goes on into the field */
  #startTyping(event) {
    if (event.key === "Enter") event.preventDefault();
    byId("line").focus();
  }

  /** @param {KeyboardEvent} event */
  #release({ code }) {
    const name = this.#held.get(code);
    if (name) this.#client.key(name, false);
    this.#held.delete(code);
  }

  #releaseAll() {
    this.#held.clear();
    this.#client.key(null);
  }
}
