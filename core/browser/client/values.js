/** JavaScript's values to and from moonwire.h's. */

/** @import { Core } from "./instance.js" */

/** @template {object} T */
class Interned {
  /** @type {Map<number, WeakRef<T>>} */
  #byId = new Map();
  /** @type {FinalizationRegistry<number>} */
  #registry = new FinalizationRegistry((id) => this.#byId.get(id)?.deref() || this.#byId.delete(id));

  /**
   * @param {number} id
   * @param {() => T} make
   */
  get(id, make) {
    const known = this.#byId.get(id)?.deref();
    if (known) return known;
    const made = make();
    this.#byId.set(id, new WeakRef(made));
    this.#registry.register(made, id);
    return made;
  }
}

/**
 * A reference to an entity. There is one object for each id, so `===` compares them.
 * @template {string} [Type=string] the name of its type
 */
export class Entity {
  /** @type {Interned<Entity<any>>} */
  static #all = new Interned();
  /**
   * Only for TypeScript, which tells types of entity apart by it. It is always undefined.
   * @type {Type | undefined}
   */
  type;

  /**
   * @private
   * @param {number} id
   */
  constructor(id) {
    /** @readonly */
    this.id = id;
  }

  /** @param {number} id */
  static withId(id) {
    return Entity.#all.get(id, () => new Entity(id));
  }
}

/** A reference to a player, likewise. */
export class Player {
  /** @type {Interned<Player>} */
  static #all = new Interned();
  /** @readonly */
  isPlayer = true;

  /**
   * @private
   * @param {number} id
   */
  constructor(id) {
    /** @readonly */
    this.id = id;
  }

  /** @param {number} id */
  static withId(id) {
    return Player.#all.get(id, () => new Player(id));
  }
}

const [NIL, BOOL, INT, FLOAT, STRING, TABLE, ENTITY] = [0, 1, 2, 3, 4, 5, 6];
const MAX_DEPTH = 32;

const encoder = new TextEncoder();
const lenient = new TextDecoder("utf-8", { ignoreBOM: true });
const strict = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });

/**
 * What becomes of a string: "text" replaces what is not UTF-8, "exact" gives a Uint8Array for such a string, and
 * "bytes" gives one for every string.
 * @typedef {"text" | "exact" | "bytes"} Strings
 */

export class Values {
  #core;
  #size;

  /** @param {Core} core */
  constructor(core) {
    this.#core = core;
    this.#size = core._malloc(4);
  }

  /**
   * Calls a function with a copy of the bytes in the core's memory, followed by a zero.
   * @template T
   * @param {string | Uint8Array} data
   * @param {(pointer: number, size: number) => T} use
   */
  lend(data, use) {
    const core = this.#core;
    const bytes = typeof data === "string" ? encoder.encode(data) : data;
    const pointer = core._malloc(bytes.length + 1);
    if (!pointer) throw new RangeError("not enough memory");
    try {
      core.HEAPU8.set(bytes, pointer);
      core.HEAPU8[pointer + bytes.length] = 0;
      return use(pointer, bytes.length);
    } finally {
      core._free(pointer);
    }
  }

  /** @param {number} pointer to text that ends in a zero */
  textAt(pointer) {
    const heap = this.#core.HEAPU8;
    return lenient.decode(heap.subarray(pointer, heap.indexOf(0, pointer)));
  }

  /** @param {number} pointer */
  wordAt(pointer) {
    return new DataView(this.#core.HEAPU8.buffer).getUint32(pointer, true);
  }

  /**
   * Builds an mw_value, which is the caller's. `null` and `undefined` are nil.
   * @param {unknown} value
   * @returns {number}
   */
  write(value, depth = 0) {
    const core = this.#core;
    if (value === undefined || value === null) return 0;
    if (typeof value === "boolean") return core._mw_new_bool(value);
    if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value)
      throw new RangeError(`${value} is over 64 bits`);
    if (typeof value === "bigint" || Number.isSafeInteger(value)) return core._mw_new_int(BigInt(`${value}`));
    if (typeof value === "number") return core._mw_new_float(value);
    if (typeof value === "string" || value instanceof Uint8Array) return this.lend(value, core._mw_new_bytes);
    if (value instanceof Entity) return core._mw_new_entity(BigInt(value.id));
    if (value instanceof Player) return core._mw_new_player(BigInt(value.id));
    const kind = Object.prototype.toString.call(value).slice(8, -1); // a Map or a Promise would become an empty table
    if (kind !== "Object" && kind !== "Array") throw new TypeError(`a ${kind} cannot be given to Moonwire`);
    if (depth === MAX_DEPTH) throw new RangeError(`values nest at most ${MAX_DEPTH} deep`);
    const table = core._mw_new_table();
    try {
      for (const [key, item] of Object.entries(Array.isArray(value) ? [...value] : value)) {
        const written = this.write(item, depth + 1);
        if (Array.isArray(value)) core._mw_append(table, written);
        else this.lend(key, (name) => core._mw_put(table, name, written));
      }
    } catch (error) {
      core._mw_free(table);
      throw error;
    }
    return table;
  }

  /**
   * @param {number} value
   * @param {Strings} strings
   */
  #readString(value, strings) {
    const start = this.#core._mw_to_string(value, this.#size);
    const bytes = this.#core.HEAPU8.subarray(start, start + this.wordAt(this.#size));
    if (strings === "bytes") return bytes.slice();
    try {
      return (strings === "text" ? lenient : strict).decode(bytes);
    } catch {
      return bytes.slice();
    }
  }

  /**
   * A table with nothing but a list, or with nothing at all, is an array. In any other the list's keys start at 1.
   * @param {number} table
   * @param {Strings} strings
   */
  #readTable(table, strings) {
    const core = this.#core;
    const list = Array.from({ length: core._mw_count(table) }, (_, index) =>
      this.read(core._mw_at(table, index), strings),
    );
    if (!core._mw_key_at(table, 0)) return list;
    const entries = list.map((item, index) => [index + 1, item]);
    for (let index = 0, key; (key = core._mw_key_at(table, index)); index++) {
      const name = this.read(key, "text");
      entries.push([name.id ?? name, this.read(core._mw_value_at(table, index), strings)]);
    }
    return Object.fromEntries(entries);
  }

  /**
   * Reads an mw_value. An integer is a bigint only if a number cannot hold it.
   * @param {number} value
   * @param {Strings} strings
   * @returns {any}
   */
  read(value, strings) {
    const core = this.#core;
    const type = core._mw_type_of(value);
    if (type === NIL) return undefined;
    if (type === BOOL) return core._mw_to_bool(value) !== 0;
    if (type === STRING) return this.#readString(value, strings);
    if (type === TABLE) return this.#readTable(value, strings);
    if (type === INT || type === FLOAT) {
      const number = core._mw_to_float(value);
      return type === FLOAT || Number.isSafeInteger(number) ? number : core._mw_to_int(value);
    }
    return (type === ENTITY ? Entity : Player).withId(Number(core._mw_to_id(value)));
  }

  /**
   * Reads an mw_value, and frees it.
   * @param {number} value
   * @param {Strings} strings
   */
  take(value, strings) {
    try {
      return this.read(value, strings);
    } finally {
      this.#core._mw_free(value);
    }
  }
}
