/** When to try again after a connection is lost. These are the rules of lua/moonwire/shared/backoff.lua. */

const FIRST_WAIT_S = 0.5;
const LONGEST_WAIT_S = 15;
const GIVE_UP_S = 15 * 60;

/** The reasons for a closed connection that start reconnecting. A kick or a ban is not among them. */
const LOSSES = new Set(["timeout", "reset", "stopped", "unsaved", "unsealed", "slow", "fenced"]);

/** The further reasons for which an attempt can fail, and be followed by another. */
const TEMPORARY = new Set(["unreachable", "handshake", "full", "crowded", "standing_by", "unseated", "no_room"]);

export class Backoff {
  #waitS = FIRST_WAIT_S;
  /** @type {number | undefined} */
  #lostAtMs;

  /**
   * @param {string} reason why the connection or the last attempt has ended
   * @returns {number | undefined} the seconds until the next attempt, if there is to be one
   */
  next(reason) {
    if (!LOSSES.has(reason) && !(this.#lostAtMs !== undefined && TEMPORARY.has(reason))) return undefined;
    const isBack = reason === "reset" && this.#lostAtMs === undefined; // only a running server sends a reset
    this.#lostAtMs ??= Date.now();
    if (Date.now() - this.#lostAtMs > GIVE_UP_S * 1000) return undefined;
    if (isBack) return 0;
    const seconds = this.#waitS * (1 + Math.random() / 2); // so that a server's players do not all come back at once
    this.#waitS = Math.min(this.#waitS * 2, LONGEST_WAIT_S);
    return seconds;
  }
}
