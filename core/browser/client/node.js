/** One node of moonwire.h: a single visit to a single server. client.js replaces it to reconnect, or to move. */

/** @import { Channel } from "./channel.js" */
/** @import { Instance } from "./instance.js" */
/** @import { Strings } from "./values.js" */

const NOT_FOUND = 4;

/** A call that the client has refused, with the library's message. */
export class MoonwireError extends Error {
  /**
   * @param {string} message
   * @param {boolean} isNotFound there is no such entity, or no such action on the screen
   */
  constructor(message, isNotFound) {
    super(message);
    this.name = "MoonwireError";
    this.isNotFound = isNotFound;
  }
}

/** Marks an argument as an mw_value. A string is otherwise C's text, and a bigint a 64-bit integer. */
export class Value {
  /** @param {unknown} value */
  constructor(value) {
    this.value = value;
  }
}

export class Node {
  /** @type {Channel | undefined} its latest */
  channel;

  #instance;
  #pointer;
  #out;
  #isClosed = false;

  /** @param {Instance} instance */
  constructor(instance) {
    this.#instance = instance;
    this.#pointer = instance.core._mw_create();
    this.#out = instance.core._malloc(8);
    if (!this.#pointer || !this.#out) throw new RangeError("not enough memory for a client");
  }

  /**
   * Calls `mw_NAME(node, ...)`, and returns what that does.
   * @param {string} name
   * @param {unknown[]} args
   */
  run(name, ...args) {
    const { core, values } = this.#instance;
    const before = this.#instance.lastChannel;
    /** @type {unknown[]} */
    const lowered = [];
    /** @returns {any} */
    const lowerRest = () => {
      if (lowered.length === args.length) return core[`_mw_${name}`](this.#pointer, ...lowered);
      const next = args[lowered.length];
      if (typeof next === "string") return values.lend(next, (text) => (lowered.push(text), lowerRest()));
      lowered.push(next instanceof Value ? values.write(next.value) : (next ?? 0));
      return lowerRest();
    };
    const result = lowerRest();
    if (this.#instance.lastChannel !== before) this.channel = this.#instance.lastChannel;
    return result;
  }

  /**
   * Likewise, for a function that can fail.
   * @param {string} name
   * @param {unknown[]} args
   */
  call(name, ...args) {
    const result = this.run(name, ...args);
    if (result) throw new MoonwireError(this.#instance.values.textAt(this.run("error")), result === NOT_FOUND);
  }

  /**
   * Likewise, for one whose last parameter gives an mw_value.
   * @param {Strings} strings
   * @param {string} name
   * @param {unknown[]} args
   */
  ask(strings, name, ...args) {
    const { values } = this.#instance;
    this.call(name, ...args, this.#out);
    return values.take(values.wordAt(this.#out), strings);
  }

  /**
   * Likewise, for one whose last parameter gives a 64-bit integer.
   * @param {string} name
   * @param {unknown[]} args
   */
  askNumber(name, ...args) {
    this.call(name, ...args, this.#out);
    return Number(new DataView(this.#instance.core.HEAPU8.buffer).getBigInt64(this.#out, true));
  }

  /** @returns {number} the milliseconds until it next needs one */
  update() {
    return Number(this.run("update", BigInt(Math.round(performance.now() * 1e6)))) / 1e6;
  }

  /** @returns {Record<string, any> | undefined} the next event */
  poll() {
    const event = this.#instance.values.take(this.run("poll"), "exact");
    if (event?.text instanceof Uint8Array) event.text = new TextDecoder().decode(event.text);
    this.#isClosed ||= event?.type === "closed";
    return event;
  }

  /** Whether it has closed, and said its goodbye. One that is looking for a standby has not, even with no connection. */
  get hasEnded() {
    return this.#isClosed && !this.run("is_connected");
  }

  destroy() {
    this.run("destroy");
    this.#instance.core._free(this.#out);
    this.#pointer = 0;
  }
}
