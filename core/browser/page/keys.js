/** The keyboard: the keys that mods have bound, and those that they ask about while they are held. */
import { byId, keyedList, make, onPress, setText } from "./dom.js";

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

export class Keys {
  #client;
  #showBindings;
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
    this.#showBindings = keyedList(
      byId("keys"),
      (/** @type {Binding} */ { slot, key }) => `${slot} ${key}`,
      (binding) => this.#viewBinding(binding),
    );
    // A map has its turn first, so that it can take the arrows that no mod uses.
    addEventListener("keydown", (event) => this.#press(event), { signal });
    addEventListener("keyup", (event) => this.#release(event), { signal });
    addEventListener("blur", () => this.#releaseAll(), { signal });
    addEventListener("focusin", ({ target }) => takesText(target) && this.#releaseAll(), { signal });
  }

  /**
   * @param {Binding} binding
   * @returns {import("./dom.js").View<Binding>}
   */
  #viewBinding(binding) {
    const label = make("span");
    const element = make("button", "", make("kbd", "", binding.key), label);
    onPress(element, () => this.#client.act(binding.slot, binding.action));
    return { element, show: (next) => setText(label, (binding = next).label) };
  }

  /** @param {Screen} screen */
  show(screen) {
    this.#screen = screen;
    this.#showBindings(screen.keys);
    byId("game").dataset.polled = screen.polled.map(({ key }) => key).join(" ");
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (key === "Escape" && target instanceof HTMLElement && !target.closest("dialog")) target.blur();
    const isChord = event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph")) || (event.altKey && !event.ctrlKey);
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
