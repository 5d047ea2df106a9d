/**
 * What outlives a tab: the player's key, servers' keys, the rows of `mw.store`, and downloaded files. It is kept in
 * IndexedDB, for each origin. Where there is none, as in Node, it lasts as long as this object.
 *
 * Each entry is written by itself, so two tabs never undo each other's work.
 */
import { newSecret } from "./keys.js";

const DATABASE = "moonwire";
const VERSION = 1;

/**
 * `keys` has "player", and a server's key under its gateway's URL. rows.js names the `rows`. `files` are by path.
 * @typedef {"keys" | "rows" | "files"} Shelf
 * @type {Shelf[]}
 */
const SHELVES = ["keys", "rows", "files"];

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @param {IDBTransaction} transaction */
const endOf = (transaction) =>
  new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });

export class Storage {
  /** @type {IDBDatabase | undefined} */
  #database;
  /** @type {Record<Shelf, Map<string, any>>} */
  #memory = { keys: new Map(), rows: new Map(), files: new Map() };

  /** Opens the browser's storage. It throws if the browser refuses; `new Storage()` is one in memory. */
  static async open() {
    const storage = new Storage();
    if (!globalThis.indexedDB) return storage;
    const request = indexedDB.open(DATABASE, VERSION);
    request.onupgradeneeded = () => SHELVES.forEach((shelf) => request.result.createObjectStore(shelf));
    storage.#database = await resultOf(request);
    return storage;
  }

  /**
   * @param {Shelf} shelf
   * @param {string} prefix of the names of the entries to read
   * @returns {Promise<Map<string, any>>}
   */
  async read(shelf, prefix = "") {
    if (!this.#database) return new Map([...this.#memory[shelf]].filter(([name]) => name.startsWith(prefix)));
    const store = this.#database.transaction(shelf).objectStore(shelf);
    const range = IDBKeyRange.bound(prefix, `${prefix}\uffff`);
    const [names, values] = await Promise.all([resultOf(store.getAllKeys(range)), resultOf(store.getAll(range))]);
    return new Map(names.map((name, index) => [String(name), values[index]]));
  }

  /**
   * Makes all of the changes, or none. A value that is undefined deletes its entry.
   * @param {Shelf} shelf
   * @param {[string, unknown][]} changes
   */
  async write(shelf, changes) {
    const transaction = this.#database?.transaction(shelf, "readwrite");
    const store = transaction?.objectStore(shelf);
    for (const [name, value] of changes) {
      if (value === undefined) (store ?? this.#memory[shelf]).delete(name);
      else if (store) store.put(value, name);
      else this.#memory[shelf].set(name, value);
    }
    transaction?.commit(); // now, since the tab may be closing
    if (transaction) await endOf(transaction);
  }

  /**
   * The player's key, which is made the first time. Two tabs that ask at once get the same one.
   * @returns {Promise<string>}
   */
  async secret() {
    const fresh = newSecret();
    if (!this.#database) return this.#memory.keys.get("player") ?? (this.#memory.keys.set("player", fresh), fresh);
    const transaction = this.#database.transaction("keys", "readwrite");
    const kept = await resultOf(transaction.objectStore("keys").get("player"));
    if (!kept) transaction.objectStore("keys").put(fresh, "player");
    await endOf(transaction);
    return kept ?? fresh;
  }

  /** @param {string} secret replaces the player's key */
  setSecret(secret) {
    return this.write("keys", [["player", secret]]);
  }

  /** @param {string} page the URL of a gateway, whose server may then have another key */
  forgetServer(page) {
    return this.write("keys", [[page, undefined]]);
  }
}
