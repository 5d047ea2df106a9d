/** The core's folder of downloads is in memory. This fills it from the storage, and keeps what changes there. */

/** @import { Storage } from "./storage.js" */

export const CACHE_FOLDER = "/cache";

export class Cache {
  #files;
  #storage;
  /** @type {Map<string, number>} when each kept file was last changed, by path */
  #kept = new Map();

  /**
   * @param {any} files Emscripten's FS
   * @param {Storage} storage
   */
  constructor(files, storage) {
    this.#files = files;
    this.#storage = storage;
  }

  async load() {
    this.#files.mkdirTree(CACHE_FOLDER);
    for (const [path, { data, changedMs }] of await this.#storage.read("files")) {
      this.#files.mkdirTree(path.replace(/\/[^/]*$/, ""));
      this.#files.writeFile(path, data, { canOwn: true });
      this.#files.utime(path, changedMs, changedMs);
      this.#kept.set(path, changedMs);
    }
  }

  /**
   * @param {string} folder
   * @returns {Generator<[string, number]>} each file's path, and when it was last changed
   */
  *#list(folder) {
    for (const name of this.#files.readdir(folder)) {
      if (name.startsWith(".")) continue;
      const path = `${folder}/${name}`;
      const { mode, mtime } = this.#files.stat(path);
      if (this.#files.isDir(mode)) yield* this.#list(path);
      else yield [path, mtime.getTime()];
    }
  }

  /** A file that is named after its hash never changes, so it is written once, although each use gives it a new time. */
  async save() {
    const now = new Map(this.#list(CACHE_FOLDER));
    /** @type {[string, unknown][]} */
    const changes = [...this.#kept.keys()].filter((path) => !now.has(path)).map((path) => [path, undefined]);
    for (const [path, changedMs] of now) {
      const isKept = /\/[\da-f]{64}$/.test(path) ? this.#kept.has(path) : this.#kept.get(path) === changedMs;
      if (!isKept) changes.push([path, { data: this.#files.readFile(path), changedMs }]);
    }
    if (changes.length) await this.#storage.write("files", changes);
    this.#kept = now;
  }
}
