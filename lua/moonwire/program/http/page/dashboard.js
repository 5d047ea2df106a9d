// Whatever comes from the server reaches the page only through textContent.
const POLL_MS = 1000;
const SHORTEST_PLOT_S = 60;

const byId = (id) => document.getElementById(id);

/** @param {number} count @returns {string} */
function bytes(count) {
  if (count < 1e3) return `${count} B`;
  return count < 1e6 ? `${+(count / 1e3).toFixed(1)} kB` : `${+(count / 1e6).toFixed(1)} MB`;
}

/** @param {number} seconds @returns {string} */
function duration(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
  ].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

const PLOTS = [
  { title: "Tick time", lines: { tick_ms: "mean", worst_tick_ms: "worst" }, show: (ms) => `${ms} ms` },
  { title: "Traffic", lines: { bytes_out: "out", bytes_in: "in" }, show: (count) => `${bytes(count)}/s` },
  { title: "Players", lines: { players: "online" }, show: String },
];

for (const plot of PLOTS) {
  plot.element = byId("plots").appendChild(byId("plot").content.firstElementChild.cloneNode(true));
  plot.element.querySelector("h2").textContent = plot.element.querySelector("svg").ariaLabel = plot.title;
}

function drawPlot({ element, lines, show }, history) {
  const series = Object.keys(lines).map((name) => history[name] ?? []);
  const most = Math.max(1, ...series.flat());
  const top = [1, 2, 5, 10].map((step) => step * 10 ** Math.floor(Math.log10(most))).find((round) => round >= most);
  const span = Math.max(SHORTEST_PLOT_S, series[0].length);
  element.querySelector(".top").textContent = show(top);
  element.querySelector(".from").textContent = `${duration(span)} ago`;
  element.querySelector(".legend").replaceChildren(
    ...series.map((values, index) => {
      const points = values.map((value, at) => [
        100 - (100 * (values.length - 1 - at)) / span,
        100 - (100 * value) / top,
      ]);
      element.querySelector(`polyline.line${index}`).setAttribute("points", points.join(" "));
      const textContent = `${Object.values(lines)[index]} ${show(values.at(-1) ?? 0)}`;
      return Object.assign(document.createElement("span"), { className: `line${index}`, textContent });
    }),
  );
}

/** @param {string} path @param {string} name @param {string} method */
async function ask(path, name, method = "GET") {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`api/${path}?${new URLSearchParams({ name })}`, { method, headers });
  if (response.status === 401) delete sessionStorage.token;
  return response.json();
}

/** @param {string} verb @param {string} name */
async function act(verb, name) {
  const answer = await ask(verb, name, "POST").catch(() => ({ error: "The server did not answer." }));
  Object.assign(byId("answer"), {
    hidden: false,
    textContent: answer.error ?? answer.text,
    className: answer.ok ? "" : "bad",
  });
}

/**
 * Rows are kept and changed in place, so that a button stays under the pointer and keeps the focus.
 * @param {HTMLElement} body
 * @param {{key: string, cells: (string|number|[string|number, boolean])[], buttons: [string, () => void, boolean?][]}[]} rows
 *   a cell may say whether it is bad, and a button whether it is disabled
 */
function fillTable(body, rows) {
  const keys = new Set(rows.map(({ key }) => key));
  for (const row of [...body.rows]) if (!keys.has(row.dataset.key)) row.remove();
  rows.forEach(({ key, cells, buttons }, index) => {
    const row = body.rows[index]?.dataset.key === key ? body.rows[index] : body.insertRow(index);
    row.dataset.key = key;
    cells.forEach((content, column) => {
      const [text, bad] = [content].flat();
      const cell = row.cells[column] ?? row.insertCell();
      if (cell.textContent !== String(text)) cell.textContent = text;
      cell.className = bad ? "bad" : "";
    });
    const last = row.cells[cells.length] ?? row.insertCell();
    buttons.forEach(([label, onclick, disabled], place) => {
      const button =
        last.children[place] ??
        last.appendChild(Object.assign(document.createElement("button"), { textContent: label }));
      Object.assign(button, { onclick, disabled });
    });
  });
  while (body.rows.length > rows.length) body.deleteRow(-1);
}

let previous = { mods: [], at: 0 };

function modRow(mod) {
  const before = previous.mods.find(({ name, generation }) => name === mod.name && generation === mod.generation);
  const share = before && Math.max(0, mod.time_ms - before.time_ms) / (performance.now() - previous.at);
  const notes = mod.switched_off.map((place) => `switched off: ${place}`);
  if (mod.probation_s) notes.unshift(`on probation for ${mod.probation_s} s`);
  return {
    key: mod.name,
    cells: [
      mod.name,
      mod.version,
      mod.generation,
      mod.hash.slice(0, 8),
      mod.previous_hash?.slice(0, 8) ?? "–",
      before ? `${(share * 100).toFixed(2)}%` : "–",
      bytes(mod.memory_bytes),
      [mod.errors, mod.errors > 0],
      [notes.join("\n"), mod.switched_off.length > 0],
    ],
    buttons: [
      ["Reload", () => act("reload", mod.name)],
      ["Roll back", () => act("rollback", mod.name), !mod.previous_hash],
    ],
  };
}

function playerRow(player) {
  const statuses = Object.entries(player.mod_status);
  const odd = statuses.filter(([, status]) => status !== "ready");
  const scriptless = odd.length > 0 && odd.every(([, status]) => status === "none");
  const hello = scriptless ? "no scripts" : odd.map((pair) => pair.join(": ")).join(", ") || "ready";
  return {
    key: String(player.id),
    cells: [
      `#${player.id}`,
      player.name,
      `${player.ping} ms`,
      [`${Math.round(player.loss * 100)}%`, player.loss >= 0.05],
      [hello, odd.some(([, status]) => status === "stale" || status === "broken")],
      player.roles.join(", "),
      player.address,
      player.account.slice(0, 8),
    ],
    buttons: [["Kick", () => act("kick", `#${player.id}`)]],
  };
}

function errorRow(error, index) {
  const lines = [(error.file ? `${error.file}:${error.line}: ` : "") + error.message];
  lines.push(...error.traceback.map((frame) => `from ${frame}`));
  if (error.callback) lines.push(`in ${error.callback}`);
  return {
    key: String(index),
    cells: [
      error.reported_by ? `client, as reported by\n${error.reported_by.join("\n")}` : "server",
      error.mod ?? "–",
      [lines.join("\n"), error.is_running_build],
      error.count,
      new Date(error.last_utc * 1000).toISOString().slice(0, 19).replace("T", " "),
      error.build?.slice(0, 8) ?? "–",
    ],
    buttons: [],
  };
}

function draw({ status, mods, players, errors, history }) {
  document.title = byId("name").textContent = status.name;
  byId("summary").textContent =
    `${status.address} · ${status.players} of ${status.max_players} players · ${status.tick_hz} Hz, ` +
    `${status.late_ticks} late · up ${duration(status.uptime_s)}`;
  byId("shown").textContent =
    players.length < status.players ? `${players.length} of ${status.players}` : status.players;
  for (const plot of PLOTS) drawPlot(plot, history);
  fillTable(byId("mods"), mods.map(modRow));
  byId("errors").hidden = errors.length === 0;
  fillTable(byId("errors").querySelector("tbody"), errors.map(errorRow));
  fillTable(byId("players"), players.map(playerRow));
  previous = { mods, at: performance.now() };
}

async function refresh() {
  const state = sessionStorage.token && (await ask("state", byId("find").value).catch(() => ({})));
  if (state?.status) draw(state);
  const trouble = sessionStorage.token ? "The server does not answer, so this is out of date." : "That token is wrong.";
  if (state) byId("trouble").textContent = state.status ? "" : trouble;
  byId("login").hidden = Boolean(sessionStorage.token);
  document.querySelector("main").hidden = !sessionStorage.token || !previous.at;
}

/** @param {string} text a token, or anything that ends in one */
function takeToken(text) {
  sessionStorage.token = text.trim().match(/\w*$/)[0] || "none";
  history.replaceState(null, "", location.pathname);
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  takeToken(byId("token").value);
  byId("token").value = "";
  refresh();
};

for (;;) {
  if (location.hash) takeToken(location.hash);
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
