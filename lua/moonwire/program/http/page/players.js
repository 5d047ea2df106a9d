// The page of players: who is online, every account, the bans, the roles, the allow list and invites.
import { actButton, buttonRow, confirmAct, openDialog } from "./dialogs.js";
import { facts, field, make, searchBox, select, setText, toolbar } from "./dom.js";
import { time } from "./format.js";
import { read, refreshState, server } from "./server.js";
import { listView } from "./view.js";

/** @typedef {import("./server.js").Data} Data */
/** @typedef {import("./dialogs.js").Act} Act */
/** @typedef {import("./view.js").View} View */

/** @type {[string, string][]} */
const DURATIONS = [
  ["1h", "An hour"],
  ["1d", "A day"],
  ["1w", "A week"],
  ["30d", "30 days"],
  ["forever", "For ever"],
];

const isOperator = () => !server.state?.moderator;
const reasonBox = () => make("input", { maxLength: 160, placeholder: "They are shown this" });

/** @param {HTMLInputElement} input @returns {string[]} */
const optional = (input) => (input.value.trim() ? [input.value.trim()] : []);

/** @param {Data} player @returns {Act} */
function kick(player) {
  const reason = reasonBox();
  return {
    name: `Kick ${player.name}`,
    about: "They can come back at once.",
    fields: [field("Reason", reason)],
    isHarmful: true,
    request: () => ["kick", { args: [`#${player.id}`, ...optional(reason)] }],
  };
}

/** @param {string} name @param {string} [target] without one, the operator types it @returns {Act} */
function ban(name, target) {
  const [typed, reason, length] = [make("input", { required: true }), reasonBox(), select(DURATIONS)];
  length.value = "1d";
  const fields = [field("For how long", length), field("Reason", reason)];
  return {
    name: `Ban ${name}`,
    fields: target ? fields : [field("An account, an address or a range", typed), ...fields],
    isHarmful: true,
    request: () => ["ban", { args: [target ?? typed.value.trim(), length.value, ...optional(reason)] }],
  };
}

/** @param {string} name @param {string} route @param {string[]} args @param {boolean} isHarmful @returns {Act} */
const plainAct = (name, route, args, isHarmful = false) => ({ name, isHarmful, request: () => [route, { args }] });

/** @param {Data} player @returns {Act} */
function grant(player) {
  const role = make("input", { required: true, value: "admin", maxLength: 32 });
  return {
    name: `Give ${player.name} a role`,
    about: "An admin can do all that the host can.",
    fields: [field("Role", role)],
    request: () => ["grant", { args: [`#${player.id}`, role.value.trim()] }],
  };
}

/** @param {Data} player @returns {Act} */
const forget = (player) => ({
  name: `Forget ${player.name}`,
  about: "This erases their account, names and roles, and tells the mods to erase what they know. Backups keep them.",
  typed: `#${player.id}`,
  isHarmful: true,
  request: () => ["forget-player", { args: [`#${player.id}`] }],
});

/** @param {Data} player @returns {[text: string, tone: string]} whether their client runs the server's mods */
function scriptsOf(player) {
  const odd = Object.entries(player.mod_status).filter(([, status]) => status !== "ready");
  if (odd.length === 0) return ["running", ""];
  if (odd.every(([, status]) => status === "none")) return ["runs no scripts", "dim"];
  /** @type {Data} */
  const words = { loading: "is loading", stale: "is out of date", broken: "is broken" };
  const isBad = odd.some(([, status]) => status !== "loading");
  return [odd.map(([mod, status]) => `${mod} ${words[status]}`).join(", "), isBad ? "bad" : "dim"];
}

/** @param {Data} listed a row of any list that has an account */
async function openPlayer(listed) {
  const found = (await read("accounts", { args: [listed.account] }))?.accounts?.[0];
  const player = { roles: [], ...listed, ...found };
  const { name, account } = player;
  const live = server.state?.players.find((/** @type {Data} */ other) => other.account === account);
  const host = live?.address.match(/^\[?([\d.]+|[\da-f:]+)\]?:\d+$/)?.[1];
  const range = host?.includes(":") ? `${host}/64` : `${host}/32`;
  openDialog(name, [
    buttonRow(
      (live || player.online) && actButton("Kick", () => kick(player)),
      player.banned
        ? actButton("Lift the ban", () => plainAct(`Unban ${name}`, "unban", [account]))
        : actButton("Ban", () => ban(name, account)),
      host && actButton("Ban the address", () => ban(range, range)),
      player.allowed
        ? actButton("Take off the allow list", () => plainAct(`Disallow ${name}`, "disallow", [account], true))
        : actButton("Put on the allow list", () => plainAct(`Allow ${name}`, "allow", [account])),
      ...(isOperator() ? player.roles : []).map((/** @type {string} */ role) =>
        actButton(`Revoke ${role}`, () => plainAct(`Revoke ${role} from ${name}`, "revoke", [account, role], true)),
      ),
      isOperator() && player.id && actButton("Give a role", () => grant(player)),
      isOperator() && player.id && actButton("Forget", () => forget(player)),
    ),
    facts([
      ["Number", player.id && `#${player.id}`],
      ["Roles", player.roles.join(", ")],
      ["Address", live && `${live.address} (${live.route})`],
      ["Link", live && `${live.ping} ms, ${Math.round(live.loss * 100)}% lost`],
      ["Mods", live && scriptsOf(live)[0]],
      ["Account", account],
    ]),
  ]);
}

/** @type {import("./list.js").Column[]} */
const [NAME, ROLES, ACCOUNT] = [
  { title: "Name", text: (player) => player.name },
  { title: "Roles", text: (player) => player.roles.join(", "), className: "wide" },
  { title: "Account", text: (player) => player.account.slice(0, 8), className: "wide" },
];

/** @returns {View} */
export function online() {
  const search = searchBox("Find a name", () => refreshState(search.value).then(() => view.refresh(true)));
  const count = make("span", { className: "dim" });
  /** @type {import("./list.js").Column[]} */
  const columns = [
    NAME,
    { title: "Ping", text: (player) => `${player.ping} ms`, className: "small" },
    {
      title: "Loss",
      text: ({ loss }) => `${Math.round(loss * 100)}%`,
      tone: ({ loss }) => (loss >= 0.05 ? "bad" : ""),
      className: "small wide",
    },
    { title: "Mods", text: (player) => scriptsOf(player)[0], tone: (player) => scriptsOf(player)[1] },
    ROLES,
    { title: "Address", text: (player) => player.address, className: "wide" },
  ];
  const view = listView(
    [search, count],
    { columns, key: ({ id }) => id, empty: "Nobody is online.", open: openPlayer, appends: true },
    () => {
      const { players, status } = /** @type {Data} */ (server.state);
      setText(count, players.length < status.players ? `${players.length} of ${status.players}` : "");
      return players;
    },
  );
  return { ...view, playerFilter: () => search.value };
}

/** @returns {View} */
export function everyone() {
  const search = searchBox("A name, or #number", () => view.refresh(true));
  /** @param {Data} player */
  const notes = (player) => ["online", "banned", "allowed"].filter((note) => player[note]).join(", ") || "offline";
  /** @type {import("./list.js").Column[]} */
  const columns = [
    NAME,
    { title: "Number", text: ({ id }) => `#${id}`, className: "small" },
    { title: "Now", text: notes },
    ROLES,
    ACCOUNT,
  ];
  const view = listView(
    [search],
    { columns, key: ({ id }) => id, empty: "No account matches.", open: openPlayer },
    async () => {
      return (await read("accounts", { args: optional(search) }))?.accounts;
    },
  );
  return view;
}

/** @returns {View} */
export function bans() {
  /** @param {Data} entry */
  const until = (entry) => (entry.ends ? time(entry.ends) : "for ever");
  /** @param {Data} entry */
  const open = (entry) =>
    openDialog(entry.name, [
      buttonRow(actButton("Lift the ban", () => plainAct(`Unban ${entry.name}`, "unban", [entry.target]))),
      facts([
        ["Until", until(entry)],
        ["Reason", entry.reason],
        ["By", entry.by],
        ["Account or address", entry.target],
      ]),
    ]);
  /** @type {import("./list.js").Column[]} */
  const columns = [
    NAME,
    { title: "Until", text: until },
    { title: "Reason", text: (entry) => entry.reason, className: "wide" },
    { title: "By", text: (entry) => entry.by, className: "wide" },
  ];
  const add = actButton("Ban an account or address", () => ban("this account or address"));
  return listView(
    [add],
    { columns, key: ({ target }) => target, empty: "Nobody is banned.", open },
    async () => (await read("bans"))?.bans,
  );
}

/** @returns {View} */
export function roles() {
  const columns = [NAME, { ...ROLES, className: "" }, ACCOUNT];
  const empty = "Nobody has a role. Choose a player under Everyone to give one.";
  return listView(
    [],
    { columns, key: ({ id }) => id, empty, open: openPlayer },
    async () => (await read("roles"))?.players,
  );
}

/** @returns {View} */
export function allowList() {
  let isOn = false;
  const state = make("span", { className: "status" });
  const toggle = actButton("Turn on or off", () => ({
    ...plainAct(`Turn the allow list ${isOn ? "off" : "on"}`, "allowlist", [isOn ? "off" : "on"], true),
    about: isOn ? "Anyone will be able to join." : "Only those on it will be able to join. Nobody is kicked.",
  }));
  const add = actButton("Add", () => {
    const who = make("input", { required: true });
    return {
      name: "Add to the allow list",
      fields: [field("A name or an account", who)],
      request: () => ["allow", { args: [who.value.trim()] }],
    };
  });
  const options = { columns: [NAME, { ...ACCOUNT, className: "" }], empty: "Nobody is on it.", open: openPlayer };
  return listView([add, isOperator() && toggle, state], { ...options, key: ({ account }) => account }, async () => {
    const answer = await read("allowlist");
    isOn = answer?.on ?? isOn;
    setText(state, isOn ? "It is on: only these may join." : "It is off: anyone may join.");
    return answer?.allowed?.map((/** @type {Data} */ entry) => ({
      name: "(has never joined)",
      allowed: true,
      ...entry,
    }));
  });
}

/** @returns {View} */
export function invites() {
  const length = select([...DURATIONS.slice(1), ["none", "No pass"]], { ariaLabel: "How long its pass lasts" });
  const makeInvite = make("button", { className: "main" }, "Make an invite");
  makeInvite.onclick = () => confirmAct({ ...plainAct("An invite", "invite", [length.value]), isImmediate: true });
  const revoke = actButton("Withdraw all passes", () => plainAct("Withdraw all passes", "invite", ["revoke"], true));
  const about =
    "An invite is a line or a link that a friend joins with. Its pass gets past the password and the allow list.";
  return {
    element: make("div", { className: "card" }, make("p", {}, about), toolbar(length, makeInvite, revoke)),
    refresh() {},
  };
}
