// The dashboard's frame: signing in, the pages, and the loop that keeps the open one up to date.
import { backups, saves } from "./backups.js";
import { commandLine } from "./console.js";
import { closeAll, dialogs } from "./dialogs.js";
import { byId, make, setText } from "./dom.js";
import { errors } from "./errors.js";
import { duration } from "./format.js";
import { log } from "./log.js";
import { history as deploys, running } from "./mods.js";
import { overview } from "./overview.js";
import { allowList, bans, everyone, invites, online, roles } from "./players.js";
import { describeLoss, refreshState, server } from "./server.js";
import { ofMods, ofServer } from "./settings.js";
import { callbacks, entities, rooms, traffic } from "./world.js";

/** @typedef {import("./view.js").View} View */

const POLL_MS = 1000;

/** The views of each page, by their titles. @type {Record<string, Record<string, () => View>>} */
const PAGES = {
  Overview: { Overview: overview },
  Players: { Online: online, Everyone: everyone, Bans: bans, Roles: roles, "Allow list": allowList, Invites: invites },
  Mods: { Mods: running, History: deploys },
  Errors: { Errors: errors },
  Log: { Log: log },
  Console: { Console: commandLine },
  Settings: { Mods: ofMods, Server: ofServer },
  Entities: { Entities: entities },
  Rooms: { Rooms: rooms },
  Profile: { Callbacks: callbacks, Traffic: traffic },
  Backups: { Backups: backups, "Named saves": saves },
};

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));

/** The one that is shown. @type {View | undefined} */
let view;

/** @param {string} title @returns {string} */
const slug = (title) => title.toLowerCase().replace(" ", "-");

/** @param {string[]} titles @param {string} current @param {string} prefix @returns {HTMLElement[]} */
const links = (titles, current, prefix) =>
  titles.map((title) =>
    make("a", { href: `#${prefix}${slug(title)}`, ariaCurrent: title === current ? "page" : null }, title),
  );

function showPage() {
  closeAll();
  const [wantedPage, wantedView] = location.hash.slice(1).split("/");
  const pages = server.state?.moderator ? ["Players"] : Object.keys(PAGES);
  const page = pages.find((title) => slug(title) === wantedPage) ?? pages[0];
  const titles = Object.keys(PAGES[page]);
  const title = titles.find((other) => slug(other) === wantedView) ?? titles[0];
  const tabs = make(
    "nav",
    { className: "tabs", ariaLabel: page },
    ...links(titles.length > 1 ? titles : [], title, `${slug(page)}/`),
  );
  view = PAGES[page][title]();
  nav.replaceChildren(...links(pages, page, ""));
  nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  main.replaceChildren(make("h2", {}, page), tabs, view.element);
  view.refresh(true);
}

/** Without a token nothing of the server stays on the page. */
function drawFrame() {
  if (!sessionStorage.token) {
    Object.assign(server, { state: undefined, isLost: false });
    view = undefined;
    main.replaceChildren();
    closeAll();
  }
  const { status, moderator } = server.state ?? {};
  document.title = (server.isLost ? "⚠ " : "") + (status?.name ?? "Moonwire");
  document.body.classList.toggle("stale", server.isLost);
  setText(byId("name"), status?.name ?? "Moonwire");
  const last = moderator ? `signed in as ${moderator}` : status && `up ${duration(status.uptime_s)}`;
  setText(byId("summary"), status ? `${status.players} of ${status.max_players} players · ${last}` : "");
  setText(byId("lost"), describeLoss());
  byId("sign-in").hidden = Boolean(sessionStorage.token);
  byId("sign-out").hidden = !sessionStorage.token;
  main.hidden = nav.hidden = !status;
}

/** @param {boolean} isAsked */
async function refresh(isAsked) {
  if (sessionStorage.token) {
    await refreshState(view?.playerFilter?.() ?? "");
    setText(byId("refusal"), sessionStorage.token ? "" : "That token is wrong, or has been withdrawn.");
  }
  drawFrame();
  if (server.state && !view) showPage();
  else if (!server.isLost) view?.refresh(isAsked);
}

/** @param {string} text a token, or anything that ends in one */
function signIn(text) {
  delete sessionStorage.token;
  drawFrame();
  sessionStorage.token = text.trim().match(/\w+$/)?.[0] ?? "none";
  return refresh(true);
}

function followAddress() {
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  if (token !== undefined) {
    history.replaceState(null, "", location.pathname);
    signIn(token);
  } else if (server.state) {
    showPage();
  }
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("token"));
  signIn(input.value);
  input.value = "";
};

byId("sign-out").onclick = () => {
  delete sessionStorage.token;
  drawFrame();
};

// The second click of a double click may land on whatever the first has opened, so it presses nothing.
/** @param {MouseEvent} event */
function ignoreRepeat(event) {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button, a, tr")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreRepeat, { capture: true });
addEventListener("hashchange", followAddress);
for (const name of ["acted", "closed"]) dialogs.addEventListener(name, () => refresh(name === "closed"));

followAddress();
for (;;) {
  await refresh(false);
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
