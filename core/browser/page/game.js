/** Shows a client's game in each frame of the display, and wires the page's controls to it. */
import { Voice } from "../client/index.js";
import { byId, onPress, setAttribute, setText } from "./dom.js";
import { Keys } from "./keys.js";
import { addToChat, toast } from "./messages.js";
import { makePanels } from "./panels.js";
import { makePlayerList } from "./players.js";
import { makeTouchControls } from "./touch.js";
import { say } from "./words.js";

/** @import { Client } from "../client/index.js" */

/** The players and the connection change slowly, so they are not read in each frame. */
const SLOW_MS = 200;

/** @param {Client} client */
function relayMessages(client) {
  const banner = byId("banner");
  client.on("chat", addToChat);
  client.on("toast", (line) => toast(line));
  client.on("log", ({ level, mod, text }) => {
    if (level === "error") addToChat({ text: mod ? `[${mod}] ${text.split("\n")[0]}` : text, style: "red" });
    console[level === "info" ? "info" : "warn"]("%s", mod ? `[${mod}] ${text}` : text);
  });
  client.on("print", ({ mod, text }) => console.log("%s", `[${mod}] ${text}`));
  client.on("reconnecting", ({ reason, text }) => {
    if (!banner.textContent) setText(banner, say("reconnecting", { why: reason === "unreachable" ? "" : text }));
  });
  client.on("standby", ({ state, text }) =>
    state === "following" ? setText(banner, text) : addToChat({ text, style: "grey" }),
  );
  client.on("migrated", ({ text }) => {
    setText(banner);
    addToChat({ text, style: "grey" });
  });
  client.on("moved", ({ name }) => addToChat({ text: say("moved", { name }), style: "grey" }));
  client.on("ready", () => {
    if (banner.textContent) addToChat({ text: say("reconnected"), style: "grey" });
    setText(banner);
  });

  const field = byId("line", HTMLInputElement);
  byId("say").onsubmit = (event) => {
    event.preventDefault();
    if (field.value.trim() === "/quit") client.leave();
    else if (field.value.trim()) client.say(field.value);
    field.value = "";
    field.blur();
  };
}

/**
 * @param {Voice} voice
 * @param {AbortSignal} signal
 */
function offerMicrophone(voice, signal) {
  const button = byId("microphone");
  async function toggle() {
    const opens = button.ariaPressed !== "true";
    button.ariaPressed = String(opens);
    if (!opens) return voice.closeMicrophone();
    await voice.openMicrophone().catch((error) => {
      button.ariaPressed = "false";
      toast({ text: say("no_microphone", { why: error.message }), style: "red" }, 8000);
    });
  }
  button.ariaPressed = "false";
  onPress(button, toggle, signal);
}

/**
 * @param {Client} client
 * @param {AudioContext} sound
 * @returns {() => void} a function that ends it
 */
export function showGame(client, sound) {
  const ending = new AbortController();
  const voice = new Voice(client, sound);
  const keys = new Keys(client, ending.signal);
  const showPanels = makePanels(client);
  const showPlayers = makePlayerList(client);
  const showTouchControls = makeTouchControls(client);
  relayMessages(client);
  offerMicrophone(voice, ending.signal);

  let slowAtMs = -Infinity;
  /** @param {number} nowMs */
  function drawFrame(nowMs) {
    if (ending.signal.aborted) return;
    requestAnimationFrame(drawFrame);
    if (byId("game").hidden) return;
    client.update();
    if (ending.signal.aborted) return;
    const screen = client.screen();
    showPanels(screen.panels);
    keys.show(screen);
    showTouchControls(screen.polled.map(({ key }) => key));
    if (nowMs < slowAtMs + SLOW_MS) return;
    slowAtMs = nowMs;
    showPlayers(client.players());
    setText(byId("title"), (document.title = screen.server ?? "Moonwire"));
    setText(
      byId("connection"),
      screen.phase === "playing" ? `${screen.players.find(({ me }) => me)?.ping ?? 0} ms` : "",
    );
    setAttribute(byId("connection"), "data-route", client.route);
    setAttribute(byId("connection"), "title", client.route === "webrtc" ? "WebRTC" : "WebSocket");
    if (screen.standby?.state === "ready" && screen.phase === "playing") setText(byId("banner"));
    byId("microphone").hidden = false;
  }
  requestAnimationFrame(drawFrame);

  return () => {
    ending.abort();
    voice.close();
    byId("microphone").hidden = true;
    for (const id of ["stage", "panels", "keys", "touch", "players", "lines", "banner", "connection"])
      byId(id).replaceChildren();
  };
}
