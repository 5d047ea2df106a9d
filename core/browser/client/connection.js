/**
 * Keeps a player in a game. It runs the nodes, replaces one that has lost its server, follows a move to another server
 * of a fleet, and keeps what must outlive the tab. client.js is what a game calls.
 *
 * Each arriving datagram causes an update, and a server sends one every second. So the connection does not depend on
 * timers, which a browser slows down in a background tab.
 */
import { CACHE_FOLDER, Cache } from "./cache.js";
import { Instance } from "./instance.js";
import { Node, Value } from "./node.js";
import { Backoff } from "./reconnect.js";
import { Rows } from "./rows.js";
import { Storage } from "./storage.js";

/** @import { JoinOptions } from "./types.js" */

const GOODBYE_MS = 1000;
const SAVE_CACHE_MS = 500;
const MAX_HELD_EVENTS = 2000;

/** If the first server is lost for one of these reasons while the destination is ready, a move still completes. */
const LOSSES = new Set(["timeout", "reset", "stopped", "unsaved"]);

/** @typedef {Record<string, any>} Event */
/** @typedef {{link: string, name: string, node?: Node, held: Event[], isReady?: boolean}} Move */

/**
 * @typedef {object} Owner
 * @property {(node: Node) => void} prepare is given each node before it joins
 * @property {(event: Event) => void} dispatch
 */

/** @param {string} link */
const pageOf = (link) => (/^https?:/.test(link) ? new URL(".", link).href : undefined);

export class Connection {
  /** @type {Node} the one that the player sees */
  node = /** @type {never} */ (undefined);
  /** @type {Instance} */
  instance = /** @type {never} */ (undefined);

  #owner;
  #options;
  #link;
  #password;
  #storage = new Storage();
  /** @type {Cache | undefined} */
  #cache;
  /** @type {Map<Node, (event: Event) => void>} every node, and what takes its events */
  #nodes = new Map();
  /** @type {WeakMap<Node, Rows>} once a node has been given its rows */
  #rows = new WeakMap();
  /** @type {Node | undefined} the one that is reconnecting in the place of `node` */
  #attempt;
  /** @type {Move | undefined} */
  #move;
  /** @type {Backoff | undefined} once the player has played */
  #backoff;
  /** @type {string | undefined} while reconnecting: what has happened */
  #loss;
  #isUpdating = false;
  #isDue = false;
  #hasLeft = false;
  /** @type {Record<"update" | "retry" | "cache", ReturnType<typeof setTimeout> | undefined>} */
  #timers = { update: undefined, retry: undefined, cache: undefined };

  /**
   * @param {string} link
   * @param {JoinOptions} options
   * @param {Owner} owner
   */
  constructor(link, options, owner) {
    this.#link = link.trim();
    this.#options = options;
    this.#password = options.password;
    this.#owner = owner;
  }

  async open() {
    const { WebSocket = globalThis.WebSocket, rtc = true, storage } = this.#options;
    const page = pageOf(this.#link);
    if (!page) throw new TypeError("a browser joins by a link, which starts with http:// or https://");
    if (!WebSocket) throw new TypeError("there is no WebSocket; use Node 22 or later, or give the option WebSocket");
    const onNews = () => this.updateSoon();
    this.instance = await Instance.create({ WebSocket, rtc: rtc && "RTCPeerConnection" in globalThis, onNews });
    this.instance.lastGateway = page;
    this.#storage = storage ?? (await Storage.open());
    this.#cache = new Cache(this.instance.core.FS, this.#storage);
    await this.#cache.load();
    this.node = await this.#startNode(this.#link, this.#password, (event) => this.#receive(event));
  }

  /**
   * A link without an invite names no key, so the one that its server had last time is expected.
   * @param {string} link
   */
  async #describeTarget(link) {
    const page = pageOf(link);
    if (!page || new URL(link).hash) return { address: link };
    return { address: new URL(page).host, server_key: (await this.#storage.read("keys")).get(page) };
  }

  /**
   * @param {string} link
   * @param {string | undefined} password
   * @param {(event: Event) => void} onEvent
   */
  async #startNode(link, password, onEvent) {
    const { name, language, budget, memory, lag, jitter, loss } = this.#options;
    const secret = this.#options.secret ?? (await this.#storage.secret());
    const target = await this.#describeTarget(link);
    if (this.#hasLeft) throw new Error("the client has left");
    const node = new Node(this.instance);
    try {
      node.call("browser_start");
      this.#owner.prepare(node);
      const given = { name, language, budget, memory, lag, jitter, loss, password, secret, ...target };
      node.call("join", new Value({ ...given, cache: CACHE_FOLDER, moves: true }), 0);
    } catch (error) {
      node.destroy();
      throw error;
    }
    this.#nodes.set(node, onEvent);
    this.#updateIn(0); // later than the caller's next steps, so that it can listen first
    return node;
  }

  /**
   * Has a node say goodbye, and destroys it once it has had time for that.
   * @param {Node} node
   */
  #retire(node) {
    node.call("stop", 0);
    this.#nodes.set(node, () => {});
    setTimeout(() => this.#nodes.delete(node) && node.destroy(), GOODBYE_MS);
  }

  /** @param {Promise<unknown>} writing */
  #warnIfFails(writing) {
    const warn = (/** @type {unknown} */ error) => `the browser's storage cannot be written: ${error}`;
    writing.catch((error) => this.#owner.dispatch({ type: "log", level: "error", text: warn(error) }));
  }

  /**
   * A node whose rows cannot be read leaves the game, since its mods would take the store for empty and write over it.
   * @param {Node} node
   * @param {string} game
   */
  async #supplyRows(node, game) {
    const rows = new Rows(this.#storage, game);
    try {
      const kept = await rows.read();
      if (!this.#nodes.has(node)) return;
      node.call("browser_rows", kept);
      this.#rows.set(node, rows);
    } catch (error) {
      this.#owner.dispatch({ type: "log", level: "error", text: `the browser's storage cannot be read: ${error}` });
      if (this.#nodes.has(node)) node.call("stop", 0);
    }
    this.updateSoon(true);
  }

  #saveCacheSoon() {
    clearTimeout(this.#timers.cache);
    this.#timers.cache = setTimeout(() => this.#cache && this.#warnIfFails(this.#cache.save()), SAVE_CACHE_MS);
  }

  /** @param {number} ms */
  #updateIn(ms) {
    clearTimeout(this.#timers.update);
    this.#timers.update = setTimeout(() => this.update(), ms);
  }

  /**
   * Updates once the running code has returned. An update that is only for sending is quiet: it has no `update` event,
   * since a listener that sends would cause the next without end.
   */
  updateSoon(isQuiet = false) {
    if (!this.#isDue) queueMicrotask(() => this.#isDue && this.update(isQuiet));
    this.#isDue = true;
  }

  update(isQuiet = false) {
    if (this.#isUpdating) return;
    this.#isUpdating = true;
    this.#isDue = false;
    let waitMs = Infinity;
    try {
      for (const node of [...this.#nodes.keys()]) {
        waitMs = Math.min(waitMs, node.update());
        for (let event; (event = node.poll()); ) {
          if (event.type === "rows_needed") void this.#supplyRows(node, event.game);
          else this.#nodes.get(node)?.(event);
        }
        const rows = this.#rows.get(node);
        if (rows) this.#warnIfFails(rows.save(node));
      }
      if (!this.#hasLeft && !isQuiet) this.#owner.dispatch({ type: "update" });
    } finally {
      this.#isUpdating = false;
      if ([...this.#nodes.keys()].some((node) => !node.hasEnded)) this.#updateIn(Math.ceil(waitMs));
    }
  }

  /** @param {Event} event of the node that the player sees, or of one that is reconnecting in its place */
  #receive(event) {
    if (this.#followMove(event) || (event.type === "closed" && this.#reconnectLater(event))) return;
    const page = pageOf(this.#link);
    if (event.type === "connected" && page) this.#warnIfFails(this.#storage.write("keys", [[page, event.key]]));
    if (event.type === "ready") this.#becomeReady();
    if (event.type === "ready" || event.type === "progress" || event.type === "log") this.#saveCacheSoon();
    if (event.type === "migrated") this.#changeServer(event.address);
    this.#owner.dispatch(event);
  }

  /** @param {string} link a reconnection goes there from now on */
  #changeServer(link) {
    this.#link = link;
    this.instance.lastGateway = pageOf(link) ?? this.instance.lastGateway;
  }

  /** @param {Node} node takes the place of the player's, once that has answered its requests */
  #replaceNode(node) {
    const old = this.node;
    old.update();
    for (let last; (last = old.poll()); ) this.#owner.dispatch(last);
    this.#retire(old);
    this.#nodes.set((this.node = node), (event) => this.#receive(event));
  }

  #becomeReady() {
    this.#backoff = new Backoff();
    if (this.#attempt) this.#replaceNode(this.#attempt);
    this.#attempt = this.#loss = undefined;
  }

  /**
   * The old node stays in its place, and can still be read, until an attempt gets in.
   * @param {Event} closed
   * @returns {boolean} whether there will be another attempt
   */
  #reconnectLater({ reason, text }) {
    const seconds = this.#options.reconnect === false ? undefined : this.#backoff?.next(reason);
    if (this.#attempt) this.#retire(this.#attempt);
    this.#attempt = this.#loss = undefined;
    if (seconds === undefined) return false;
    this.#loss = text;
    const retry = () =>
      this.#startNode(this.#link, this.#password, (event) => this.#receive(event)).then(
        (node) => (this.#attempt = node),
        (error) => this.#hasLeft || this.#receive({ type: "closed", reason: "unreachable", text: error.message }),
      );
    this.#timers.retry = setTimeout(retry, seconds * 1000);
    this.#owner.dispatch({ type: "reconnecting", reason, text, seconds });
    return true;
  }

  /**
   * A second node joins the destination in the background. It is never given the password.
   * @param {Move} move
   */
  async #beginMove(move) {
    const stay = (/** @type {string} */ why) => this.#move === move && this.node.call("browser_stay", why);
    /** @param {Event} event */
    const hold = (event) => {
      if (move.held.length < MAX_HELD_EVENTS || event.type === "ready" || event.type === "closed")
        move.held.push(event);
      move.isReady ||= event.type === "ready";
      if (event.type === "closed") stay(event.text);
    };
    this.#move = move;
    try {
      move.node = await this.#startNode(move.link, undefined, hold);
      if (this.#move !== move) this.#retire(move.node);
    } catch (error) {
      stay(String(error));
    }
  }

  /**
   * @param {Event} event
   * @returns {boolean} whether it was a step of a move, and so is not for the game
   */
  #followMove(event) {
    const move = this.#move;
    if (event.type !== "closed" && event.type !== "move" && event.type !== "stay") return false;
    this.#move = undefined;
    if (move?.node && (event.reason === "moved" || (move.isReady && LOSSES.has(event.reason)))) {
      this.#replaceNode(move.node);
      this.#password = undefined;
      this.#changeServer(move.link);
      this.#owner.dispatch({ type: "moved", name: move.name, link: move.link });
      for (const held of move.held) this.#receive(held);
      return true;
    }
    if (move?.node) this.#retire(move.node);
    if (event.type === "move") void this.#beginMove({ link: event.address, name: event.name, held: [] });
    return event.type !== "closed";
  }

  leave() {
    if (this.#hasLeft) return;
    this.#hasLeft = true;
    clearTimeout(this.#timers.retry);
    this.#backoff = this.#move = undefined;
    // Later, since a game's function may be running inside the node.
    queueMicrotask(() => {
      for (const node of this.#nodes.keys()) {
        node.channel?.prepareToLeave();
        if (node === this.node) node.call("stop", 0);
        else this.#retire(node);
      }
      if (this.#loss !== undefined) this.#owner.dispatch({ type: "closed", reason: "quit", text: this.#loss });
      this.update();
    });
  }
}
