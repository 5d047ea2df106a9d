/**
 * Keeps one game's rows of `mw.store`, which its node holds in memory. Each is stored as GAME/ID, both in hex, so a
 * visit reads only those of its own game, however many games a relay's page has carried.
 */
import { toHex } from "./keys.js";
import { Value } from "./node.js";

/** @import { Node } from "./node.js" */
/** @import { Storage } from "./storage.js" */

/** @param {string} hex */
const fromHex = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (digits) => parseInt(digits, 16));

export class Rows {
  #storage;
  #prefix;

  /**
   * @param {Storage} storage
   * @param {string} game the key of its first host
   */
  constructor(storage, game) {
    this.#storage = storage;
    this.#prefix = `${game}/`;
  }

  /** @returns {Promise<Value>} for `mw_browser_rows` */
  async read() {
    const kept = await this.#storage.read("rows", this.#prefix);
    return new Value([...kept].flatMap(([name, value]) => [fromHex(name.slice(this.#prefix.length)), value]));
  }

  /** @param {Node} node whose changes since the last call are written */
  async save(node) {
    /** @type {(Uint8Array | false)[]} */
    const listed = node.ask("bytes", "browser_changes");
    /** @type {[string, unknown][]} */
    const changes = [];
    for (let at = 0; at < listed.length; at += 2) {
      changes.push([this.#prefix + toHex(/** @type {Uint8Array} */ (listed[at])), listed[at + 1] || undefined]);
    }
    if (changes.length) await this.#storage.write("rows", changes);
  }
}
