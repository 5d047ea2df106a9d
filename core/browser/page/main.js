/** The page's way in: asks for a name, shows the download, and says why if the player is turned away. */
import { MoonwireError, Storage, join } from "../client/index.js";
import { byId, setText } from "./dom.js";
import { showGame } from "./game.js";
import { toast } from "./messages.js";
import { recall, remember } from "./preferences.js";
import { explain } from "./refusals.js";
import { offerSettings } from "./settings.js";
import { language, say } from "./words.js";

/** @import { Client } from "../client/index.js" */
/** @import { Word } from "./words.js" */

const nameField = byId("name", HTMLInputElement);
const passwordField = byId("password", HTMLInputElement);

/** Where the player joins. It changes when the game moves, so that trying again goes to the right place. */
let link = location.href;
/** @type {string | undefined} why the last attempt ended */
let lastReason;

/**
 * The address bar follows too if it can, so that reloading the page joins the game where it now is.
 * @param {string} address a link, or an invite for the same gateway
 */
function changeLink(address) {
  link = /^http/.test(address) ? address : new URL(`#${address}`, link).href;
  if (new URL(link).origin === location.origin) history.replaceState(null, "", link);
}

/** @param {"join" | "waiting" | "game"} part */
function show(part) {
  for (const id of ["join", "waiting", "game"]) byId(id).hidden = id !== part;
  byId("door").hidden = part === "game";
  byId("leave").hidden = part === "join";
}

/**
 * @param {Word} step
 * @param {{received: number, size: number}} [progress]
 */
function showStep(step, progress) {
  const bar = byId("progress", HTMLProgressElement);
  const [received = 0, size = 0] = [progress?.received, progress?.size].map((bytes = 0) => Math.ceil(bytes / 1000));
  if (size) bar.value = received / size;
  else bar.removeAttribute("value");
  setText(byId("step"), say(step));
  setText(byId("amount"), size ? say("amount", { received, size }) : "");
}

/**
 * @param {{reason: string, text: string}} closed
 * @param {boolean} hasPlayed
 */
function showRefusal({ reason, text }, hasPlayed) {
  lastReason = reason === "key" && !link.includes("#") && link === location.href ? "changed_key" : reason;
  const { why, advice, button } = explain({ reason: lastReason, text });
  show("join");
  setText(byId("join-title"), say(hasPlayed ? "ended" : "refused"));
  setText(byId("why"), why);
  setText(byId("advice"), advice);
  setText(byId("play"), button);
  const needsPassword = reason === "password" || reason === "invite";
  if (needsPassword) byId("password-field").hidden = false;
  (needsPassword ? passwordField : reason === "name" ? nameField : byId("join-title")).focus();
}

/**
 * @param {Client} client
 * @param {AudioContext} sound
 */
function follow(client, sound) {
  let hasPlayed = false;
  const endGame = showGame(client, sound);
  const stopShowingSteps = client.on("update", () => {
    const { phase, progress } = client.screen();
    if (progress && !progress.checking) showStep("downloading", progress);
    else showStep(phase === "connecting" ? "connecting" : "loading");
  });
  const leave = () => client.leave();
  addEventListener("pagehide", leave);
  byId("leave").onclick = leave;
  client.on("ready", () => {
    stopShowingSteps();
    if (!hasPlayed) show("game");
    hasPlayed = true;
  });
  client.on("migrated", ({ address }) => changeLink(address));
  client.on("moved", (move) => changeLink(move.link));
  client.on("closed", (closed) => {
    removeEventListener("pagehide", leave);
    stopShowingSteps();
    endGame();
    showRefusal(closed, hasPlayed);
  });
}

/** @param {Storage} storage */
async function play(storage) {
  const sound = new AudioContext({ sampleRate: 48000, latencyHint: "interactive" }); // now, while the click counts
  const name = nameField.value.trim();
  remember("name", name);
  show("waiting");
  showStep("starting");
  try {
    if (lastReason === "changed_key") await storage.forgetServer(new URL(".", link).href);
    const password = passwordField.value || undefined;
    const tag = /^[a-z]{2,3}(-[A-Z]{2}\b)?/.exec(navigator.language)?.[0];
    follow(await join(link, { name, password, storage, language: tag }), sound);
  } catch (error) {
    void sound.close();
    const isBadLink = error instanceof MoonwireError && error.message.includes('"address"');
    showRefusal(
      { reason: isBadLink ? "bad_link" : "broken", text: error instanceof Error ? error.message : "" },
      false,
    );
  }
}

document.documentElement.lang = language;
for (const element of document.querySelectorAll("[data-word], [data-label]")) {
  const { word, label } = /** @type {{word?: Word, label?: Word}} */ (/** @type {HTMLElement} */ (element).dataset);
  if (word) element.textContent = say(word);
  if (label) element.ariaLabel = say(label);
}
byId("line", HTMLInputElement).placeholder = say("say");
byId("plain").hidden = isSecureContext;
setText(byId("join-title"), say("join_title"));
setText(byId("play"), say("play"));
nameField.value = recall("name");

const storage = await Storage.open().catch(() => {
  toast({ text: say("no_storage"), style: "yellow" }, 20000);
  return new Storage();
});
offerSettings(storage);
addEventListener("hashchange", () => location.reload());
byId("join").onsubmit = (event) => {
  event.preventDefault();
  void play(storage);
};
show("join");
nameField.focus();
