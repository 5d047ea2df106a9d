/** One instance of the core's WebAssembly, with what it imports from JavaScript; see core/browser/imports.js. */
import { Channel } from "./channel.js";
import createCore from "./core.js";
import { Values } from "./values.js";

/** @import { ChannelOptions } from "./channel.js" */

/**
 * What Emscripten makes of the core. A C function is there under its name with an underscore before it.
 * @typedef {{HEAPU8: Uint8Array, FS: any, addFunction: (fn: Function, signature: string) => number}
 *   & Record<`_${string}`, (...args: any[]) => any>} Core
 */

/** @type {Map<string, Promise<WebAssembly.Module>>} */
const compiled = new Map();

/** @param {URL} url */
async function fetchAndCompile(url) {
  if (url.protocol !== "file:") return WebAssembly.compileStreaming(fetch(url));
  const { process } = /** @type {any} */ (globalThis); // not an import, which a bundler for browsers would look for
  return WebAssembly.compile(await process.getBuiltinModule("fs/promises").readFile(url));
}

/** @param {URL} url */
function compile(url) {
  const module = compiled.get(url.href) ?? fetchAndCompile(url);
  compiled.set(url.href, module);
  module.catch(() => compiled.delete(url.href));
  return module;
}

export const compileCore = () => compile(new URL("core.wasm", import.meta.url));

export class Instance {
  /** @type {Map<number, Channel>} */
  channels = new Map();
  /** @type {WebAssembly.Exports | undefined} those of opus.wasm, once it is loaded */
  opus;
  /** The URL of the gateway that is used if a server names none. */
  lastGateway = "";
  /** @type {Channel | undefined} the one that was opened last */
  lastChannel;

  #lastNumber = 0;
  #channelOptions;

  /**
   * @private
   * @param {Core} core
   * @param {ChannelOptions} channelOptions
   */
  constructor(core, channelOptions) {
    /** @type {Core} */
    this.core = Object.assign(core, { host: this });
    this.values = new Values(core);
    this.#channelOptions = channelOptions;
  }

  /** @param {ChannelOptions} channelOptions */
  static async create(channelOptions) {
    const module = await compileCore();
    /**
     * @type {Core}
     */
    const core = await new Promise((resolve, reject) => {
      /** @type {(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void) => void} */
      const instantiateWasm = (imports, done) => void WebAssembly.instantiate(module, imports).then(done, reject);
      createCore({ instantiateWasm }).then(resolve, reject);
    });
    return new Instance(core, channelOptions);
  }

  async loadOpus() {
    if (this.opus) return;
    const { exports } = await WebAssembly.instantiate(await compile(new URL("opus.wasm", import.meta.url)));
    /** @type {Function} */ (exports._initialize)();
    this.opus ??= exports;
  }

  /**
   * @param {string} url
   * @param {Uint8Array | null} room
   */
  openChannel(url, room) {
    this.lastChannel = new Channel(url || this.lastGateway, room, this.#channelOptions);
    this.channels.set(++this.#lastNumber, this.lastChannel);
    return this.#lastNumber;
  }

  /** @param {number} number */
  closeChannel(number) {
    this.channels.get(number)?.close();
    this.channels.delete(number);
  }
}
