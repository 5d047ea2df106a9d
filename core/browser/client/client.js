/** What a game calls. Each method is a function of moonwire.h, on whichever node is the player's just now. */
import { Connection } from "./connection.js";
import { MoonwireError, Value } from "./node.js";
import { Entity } from "./values.js";

/** @import { Node } from "./node.js" */
/** @import { Answer, AnySchema, EntityOf, Events, Given, JoinOptions, Key, Moving, Online, Schema, Screen } from "./types.js" */
/** @import { Player } from "./values.js" */

const FAILED = 3;

/** @param {any} fields are an array if all of them are nil */
const asRecord = (fields) => (Array.isArray(fields) ? {} : fields);

/**
 * Starts joining the game that a link names. The client's `ready` event says when the player is in.
 * @template {Schema} [S=AnySchema]
 * @param {string} link
 * @param {JoinOptions} [options]
 * @returns {Promise<Client<S>>}
 */
export const join = (link, options = {}) => Client.join(link, options);

/** @template {Schema} [S=AnySchema] */
export class Client {
  #connection;
  /** @type {Map<string, Set<(event: any) => void>>} */
  #listeners = new Map();
  /** @type {Map<number, (answer: any) => void>} by token. A node answers all of its requests before it is replaced */
  #unanswered = new Map();
  /** @type {Set<string>} */
  #watched = new Set();
  /** @type {Set<Player>} */
  #muted = new Set();
  /** @type {Map<string, number> | undefined} the game's functions, as C has them */
  #pointers;
  #hasBeenReady = false;
  /** @type {Promise<void>} */
  #ready = new Promise((resolve, reject) => {
    this.on("ready", () => resolve());
    this.on("closed", (closed) => reject(new Error(closed.text, { cause: closed })));
  });

  /**
   * @private
   * @param {string} link
   * @param {JoinOptions} options
   */
  constructor(link, options) {
    this.#connection = new Connection(link, options, {
      prepare: (node) => this.#prepare(node, options.functions ?? {}),
      dispatch: (event) => this.#dispatch(event),
    });
    this.#ready.catch(() => {}); // a game need not ask for it
  }

  /**
   * The same as the module's `join`.
   * @template {Schema} [S=AnySchema]
   * @param {string} link
   * @param {JoinOptions} options
   * @returns {Promise<Client<S>>}
   */
  static async join(link, options) {
    /** @type {Client<S>} */
    const client = new Client(link, options);
    await client.#connection.open();
    return client;
  }

  get #node() {
    return this.#connection.node;
  }

  /**
   * Wraps a function as an mw_game_fn. Nothing that it throws passes through the core.
   * @param {(...args: any[]) => unknown} fn
   */
  #toPointer(fn) {
    const { core, values } = this.#connection.instance;
    /** @type {(user: number, args: number, result: number) => number} */
    const call = (_user, args, result) => {
      const give = (/** @type {number} */ value) => new DataView(core.HEAPU8.buffer).setUint32(result, value, true);
      try {
        give(values.write(fn(...values.read(args, "exact"))));
        return 0;
      } catch (error) {
        give(values.write(String(error)));
        return FAILED;
      }
    };
    return core.addFunction(call, "iiii");
  }

  /**
   * @param {Node} node
   * @param {Record<string, (...args: any[]) => unknown>} functions
   */
  #prepare(node, functions) {
    this.#pointers ??= new Map(Object.entries(functions).map(([name, fn]) => [name, this.#toPointer(fn)]));
    for (const [name, pointer] of this.#pointers) node.call("register", name, pointer, 0);
  }

  /** Watching starts only now, so that a node's `spawn` events follow its `ready`, and their entities can be read. */
  #resume() {
    this.#hasBeenReady = true;
    for (const { id } of this.#muted) this.#node.run("mute", BigInt(id), true);
    for (const type of this.#watched) {
      try {
        this.watch(type);
      } catch (error) {
        this.#dispatch({ type: "log", level: "warn", text: `cannot watch: ${error}` });
      }
    }
  }

  /** @param {Record<string, any>} event */
  #dispatch(event) {
    if (event.type === "answer") {
      this.#unanswered.get(event.token)?.(event.denial ? { denial: event.denial } : { reply: asRecord(event.reply) });
      this.#unanswered.delete(event.token);
      return;
    }
    if (event.type === "muted") this.#muted[event.muted ? "add" : "delete"](event.player);
    if (event.type === "moved") this.#muted.clear(); // another server gives other ids
    if (event.type === "ready") this.#resume();
    if (event.fields) event.fields = asRecord(event.fields);
    for (const listener of [...(this.#listeners.get(event.type) ?? [])]) {
      try {
        listener(event);
      } catch (error) {
        setTimeout(() => {
          throw error; // later, so that the other listeners and the connection go on
        });
      }
    }
  }

  /**
   * Calls a function that sends something, which then leaves without waiting for the next tick.
   * @param {string} name
   * @param {unknown[]} args
   */
  #send(name, ...args) {
    this.#node.call(name, ...args);
    this.#connection.updateSoon(true);
  }

  /**
   * @param {string} name
   * @param {unknown[]} args
   * @returns {Promise<any>}
   */
  #request(name, ...args) {
    const token = this.#node.askNumber(name, ...args);
    this.#connection.updateSoon(true);
    return new Promise((resolve) => this.#unanswered.set(token, resolve));
  }

  /**
   * @template T
   * @param {() => T} find
   */
  #unlessGone(find) {
    try {
      return find();
    } catch (error) {
      if (error instanceof MoonwireError && error.isNotFound) return undefined;
      throw error;
    }
  }

  /**
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {(event: Events<S>[Type]) => void} listener
   * @returns {() => void} a function that removes the listener
   */
  on(type, listener) {
    const listeners = this.#listeners.get(type) ?? new Set();
    this.#listeners.set(type, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /**
   * Waits until the player is in. If they are turned away, it throws an error whose `cause` is the `closed` event.
   */
  ready() {
    return this.#ready;
  }

  /** Runs what is due. The client does that by itself; call this before drawing a frame, so that the frame is current. */
  update() {
    this.#connection.update();
  }

  /** Says goodbye. The `closed` event follows. */
  leave() {
    this.#connection.leave();
  }

  /** What carries the datagrams just now. */
  get route() {
    return this.#node.channel?.route ?? "websocket";
  }

  /** @returns {number} the game time in seconds */
  now() {
    return this.#node.run("now");
  }

  /**
   * Sends a request.
   * @template {keyof S["requests"] & string} Name
   * @param {Name} name
   * @param {Given<S["requests"][Name]["fields"]>} fields
   * @returns {Promise<Answer<S["requests"][Name]["reply"]>>}
   */
  ask(name, ...fields) {
    return this.#request("request", name, new Value(fields[0]));
  }

  /**
   * Presses or releases a hold.
   * @template {keyof S["holds"] & string} Name
   * @param {Name} name
   * @param {S["holds"][Name]} fields
   * @param {boolean} isDown
   * @returns {Promise<Answer<true>>}
   */
  hold(name, fields, isDown) {
    return this.#request("hold", name, new Value(fields), isDown);
  }

  /**
   * Sends an input.
   * @template {keyof S["inputs"] & string} Name
   * @param {Name} name
   * @param {Given<S["inputs"][Name]>} fields
   */
  post(name, ...fields) {
    this.#send("input", name, new Value(fields[0]));
  }

  /**
   * Sends a predicted input in each tick, with the fields that a function gives, unless it gives none.
   * @template {keyof S["inputs"] & string} Name
   * @param {Name} name
   * @param {() => S["inputs"][Name] | undefined} fieldsNow
   * @returns {() => void} a function that ends that
   */
  steer(name, fieldsNow) {
    if (this.#hasBeenReady) this.#node.call("inputs_due", name, 0); // which throws for a wrong name
    return this.on("update", () => {
      // Asking how many are due fails while the player is not in, or the mod is not loaded.
      for (
        let due = this.#node.run("inputs_due", name, 0) ? 0 : this.#node.askNumber("inputs_due", name);
        due > 0;
        due--
      ) {
        const fields = fieldsNow();
        if (fields) this.#send("input", name, new Value(fields));
      }
    });
  }

  /** @param {string} line chat, or a /command */
  say(line) {
    this.#send("say", line);
  }

  /**
   * Runs the mods' listeners for "game.NAME".
   * @param {string} name
   * @param {unknown} [value]
   */
  emit(name, value) {
    this.#send("emit", name, new Value(value));
  }

  /**
   * @template {keyof S["entities"] & string} Type
   * @param {Type} type
   * @returns {EntityOf<S, Type>[]}
   */
  entities(type) {
    return this.#node.ask("text", "entities", type);
  }

  /**
   * @template {keyof S["entities"] & string} Type
   * @param {Type} type
   * @param {Key} key
   * @returns {EntityOf<S, Type> | undefined}
   */
  find(type, key) {
    return this.#unlessGone(() => Entity.withId(this.#node.askNumber("find", type, new Value(key))));
  }

  /**
   * @template {keyof S["entities"] & string} Type
   * @param {Entity<Type>} entity
   * @returns {S["entities"][Type] | undefined} its fields, unless it is gone
   */
  read(entity) {
    return this.#unlessGone(() => asRecord(this.#node.ask("exact", "read", BigInt(entity.id), 0)));
  }

  /**
   * A number or a vector, as it should be drawn in this frame.
   * @template {keyof S["entities"] & string} Type
   * @template {Moving<S["entities"][Type]>} Field
   * @param {Entity<Type>} entity
   * @param {Field} field
   * @returns {S["entities"][Type][Field] | undefined}
   */
  smooth(entity, field) {
    return this.#unlessGone(() => this.#node.ask("text", "smooth", BigInt(entity.id), field));
  }

  /**
   * Asks for `spawn`, `change` and `despawn` events. After each `ready` they begin afresh, with a `spawn` for each.
   * @param {keyof S["entities"] & string} type
   */
  watch(type) {
    if (this.#hasBeenReady) this.#node.call("watch", type);
    this.#watched.add(type);
  }

  /** @returns {Online[]} */
  players() {
    return this.#node.ask("text", "players");
  }

  /**
   * @param {Player} player
   * @param {boolean} isMuted
   */
  mute(player, isMuted) {
    this.#send("mute", BigInt(player.id), isMuted);
  }

  /** @returns {Screen} */
  screen() {
    return this.#node.ask("text", "screen");
  }

  /**
   * Runs an action of the last screen. A click on a map has x and y, a reorder two rows, and a field its text.
   * @param {number} slot
   * @param {number} action
   * @param {number | string} [first]
   * @param {number} [second]
   * @returns {boolean} false if its mod has been reloaded since
   */
  act(slot, action, first, second) {
    const run = () => (this.#send("act", BigInt(slot), BigInt(action), new Value(first), new Value(second)), true);
    return this.#unlessGone(run) ?? false;
  }

  /**
   * Reports a key for `mw.ui.down`, or with null releases all.
   * @param {string | null} key
   */
  key(key, isDown = false) {
    this.#node.call("key", key, isDown);
  }

  /**
   * Reports the pointer for `mw.ui.pointer`, or with null that it is on no map.
   * @param {{slot: number, title: string, x: number, y: number, pressed: boolean} | null} at
   */
  pointer(at) {
    this.#node.call("pointer", BigInt(at?.slot ?? 0), at?.title, at?.x, at?.y, at?.pressed);
  }

  /** Fetches the codec, which `speak` and `hear` need. `Voice` does all three, with the browser's sound devices. */
  loadVoice() {
    return this.#connection.instance.loadOpus();
  }

  /**
   * @template T
   * @param {Int16Array} samples
   * @param {(pointer: number) => T} use
   */
  #withSamples({ buffer, byteOffset, byteLength }, use) {
    const { opus, values } = this.#connection.instance;
    if (!opus) throw new MoonwireError("wait for loadVoice() first", false);
    return values.lend(new Uint8Array(buffer, byteOffset, byteLength), use);
  }

  /**
   * @param {Int16Array} samples from the microphone: mono, at 48 kHz
   * @param {number} [threshold] for voice activation, from 0 to 1
   */
  speak(samples, threshold = 0) {
    this.#withSamples(samples, (pointer) => this.#send("speak", pointer, samples.length, threshold));
  }

  stopSpeaking() {
    if (this.#connection.instance.opus) this.#send("stop_speaking");
  }

  /** @param {Int16Array} samples is filled with what to play next */
  hear(samples) {
    this.#withSamples(samples, (pointer) => {
      this.#node.call("hear", pointer, samples.length);
      samples.set(new Int16Array(this.#connection.instance.core.HEAPU8.buffer, pointer, samples.length));
    });
  }
}
