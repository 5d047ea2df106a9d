// The pages that look into the game: its entities, its rooms, and the profile of its scripts.
import { openDialog } from "./dialogs.js";
import { button, facts, make, searchBox, select, setText, toolbar } from "./dom.js";
import { bytes, counted, time } from "./format.js";
import { read } from "./server.js";
import { listView } from "./view.js";

/** @typedef {import("./server.js").Data} Data */
/** @typedef {import("./view.js").View} View */

const PAGE_ROWS = 200;

/** These are costly to list, so they are read only when the operator asks. @param {View} view @returns {View} */
const onDemand = (view) => ({ element: view.element, refresh: (isAsked) => isAsked && view.refresh(true) });

/** @returns {View} */
export function entities() {
  const types = select([], { ariaLabel: "Type", onchange: () => load(1) });
  const search = searchBox("Filter this page", draw);
  const [before, after] = [button("Previous", () => load(page - 1)), button("Next", () => load(page + 1))];
  const status = make("span", { className: "status" });
  const table = make("table", { className: "free" });
  /** @type {(string | number)[][]} */
  let rows = [[]];
  let page = 1;

  function draw() {
    const [names, ...all] = rows;
    const chosen = all.filter((row) => row.join(" ").toLowerCase().includes(search.value.toLowerCase()));
    const head = make("thead", {}, make("tr", {}, ...names.map((name) => make("th", {}, name))));
    const lines = chosen.map((row) => make("tr", {}, ...row.map((value) => make("td", {}, value))));
    table.replaceChildren(head, make("tbody", {}, ...lines));
  }

  /** @param {number} wanted */
  async function load(wanted) {
    const [chosen, counts] = [types.value, (await read("entities"))?.types];
    if (!counts) return;
    types.replaceChildren(
      ...counts.map((/** @type {Data} */ { type, count }) =>
        make("option", { value: type, selected: type === chosen }, `${type} (${count})`),
      ),
    );
    const answer =
      counts.length > 0
        ? await read("entities", { args: [types.value, String(wanted)] })
        : { error: "No mod has an entity type." };
    if (!answer?.ok) return setText(status, answer?.error ?? "");
    [rows, page] = [answer.shown, wanted];
    [before.disabled, after.disabled] = [page === 1, page * PAGE_ROWS >= answer.count];
    setText(
      status,
      `Page ${page} of ${Math.max(1, Math.ceil(answer.count / PAGE_ROWS))}, as of ${time(Date.now() / 1000)}`,
    );
    draw();
  }

  const tools = toolbar(
    types,
    search,
    before,
    after,
    button("Refresh", () => load(page)),
    status,
  );
  const element = make("div", {}, tools, make("div", { className: "card scrolls", tabIndex: 0 }, table));
  return onDemand({ element, refresh: () => load(page) });
}

/** @returns {View} */
export function rooms() {
  /** @type {import("./list.js").Column[]} */
  const columns = [
    { title: "Room", text: (room) => room.name },
    { title: "Key", text: (room) => room.key, className: "wide" },
    { title: "Entities", text: (room) => room.entities, className: "small" },
    { title: "Players", text: (room) => room.players.join(", ") },
  ];
  /** @param {Data} room */
  const open = (room) => openDialog(room.name, [facts(columns.slice(1).map(({ title, text }) => [title, text(room)]))]);
  const status = make("span", { className: "status" });
  const view = listView(
    [button("Refresh", () => view.refresh(true)), status],
    { columns, key: ({ id }) => id, empty: "Nothing is in a room.", open },
    async () => {
      const answer = await read("occupants");
      if (answer?.ok) setText(status, `${counted(answer.count, "room")}, as of ${time(Date.now() / 1000)}`);
      return answer?.rooms;
    },
  );
  return onDemand(view);
}

/** @returns {View} */
export function callbacks() {
  /** @param {Data} cost */
  const placeOf = (cost) => (cost.file ? `${cost.file}:${cost.line}` : cost.mod);
  /** @type {import("./list.js").Column[]} */
  const columns = [
    { title: "Callback", text: (cost) => `${cost.callback}, ${placeOf(cost)}`, className: "wraps" },
    { title: "Own ms", text: (cost) => cost.self_ms.toFixed(1), className: "small" },
    { title: "Calls", text: (cost) => cost.calls.toLocaleString(), className: "small wide" },
    { title: "Mean ms", text: (cost) => cost.mean_ms.toFixed(3), className: "small wide" },
    { title: "Worst ms", text: (cost) => cost.worst_ms.toFixed(2), className: "medium" },
    { title: "Allocated", text: (cost) => bytes(cost.allocated_bytes), className: "medium wide" },
  ];
  const about = make("span", { className: "dim" }, "Since each mod was last loaded.");
  const options = { columns, empty: "No callback has run yet.", appends: true };
  return listView(
    [about],
    { ...options, key: (cost) => placeOf(cost) + cost.callback },
    async () => (await read("profile"))?.callbacks,
  );
}

/** @returns {View} */
export function traffic() {
  /** @type {import("./list.js").Column[]} */
  const columns = [
    { title: "Name", text: (item) => `${item.mod}.${item.name}` },
    { title: "Kind", text: (item) => item.kind, className: "small" },
    { title: "Bytes", text: (item) => bytes(item.bytes), className: "medium" },
  ];
  const about = make("span", { className: "dim" }, "Since the server started.");
  const options = { columns, empty: "No mod has a message or an entity type.", appends: true };
  return listView(
    [about],
    { ...options, key: (item) => `${item.mod}.${item.name}` },
    async () => (await read("profile"))?.traffic,
  );
}
