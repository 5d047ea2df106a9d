/** The list of players. */
import { byId, keyedList, make, onPress, setAttribute, setText } from "./dom.js";
import { say } from "./words.js";

/** @import { Client } from "../client/index.js" */
/** @import { Online } from "../client/types.js" */

const MAX_SHOWN = 100;

/**
 * @param {Client} client
 * @param {Online} first
 * @returns {import("./dom.js").View<Online>}
 */
function viewPlayer(client, first) {
  const [name, note, mute] = [make("bdi", "text"), make("span", "note"), make("button", "quiet")];
  const element = make("li", "row", name, note, mute);
  let isMuted = false;
  mute.hidden = true; // until there has been something to mute
  onPress(mute, () => client.mute(first.player, !isMuted));
  return {
    element,
    show(player) {
      isMuted = Boolean(player.muted);
      setText(name, player.me ? `${player.name} (${say("you")})` : player.name);
      setText(note, player.speaking ? say("speaking") : `${player.ping} ms`);
      setAttribute(element, "data-speaking", player.speaking);
      setText(mute, say(isMuted ? "unmute" : "mute"));
      setAttribute(mute, "aria-label", say("mute_player", { name: player.name }));
      setAttribute(mute, "aria-pressed", isMuted);
      if (!player.me && (player.speaking || isMuted)) mute.hidden = false;
    },
  };
}

/** @param {Client} client */
export function makePlayerList(client) {
  const show = keyedList(
    byId("players"),
    (/** @type {Online} */ { player }) => player.id,
    (player) => viewPlayer(client, player),
  );
  return (/** @type {Online[]} */ players) => {
    setText(byId("players-title"), say("players", { count: players.length }));
    show(players.filter((player, index) => index < MAX_SHOWN || player.me || player.speaking || player.muted));
  };
}
