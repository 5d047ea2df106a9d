// The page of mods: what runs, how it stands, what differs on disk, and the history of deploys.
import { actButton, buttonRow, openDialog } from "./dialogs.js";
import { facts, field, make } from "./dom.js";
import { build, bytes, counted, sentence, time } from "./format.js";
import { read, server } from "./server.js";
import { listView } from "./view.js";

/** @typedef {import("./server.js").Data} Data */
/** @typedef {import("./dialogs.js").Act} Act */

/** Reading the mods' files costs the server more than the rest of a refresh. */
const DISK_EVERY_MS = 3000;

/** @type {Record<string, string>} */
const DONE = { start: "Started", load: "Loaded", reload: "Reloaded", rollback: "Rolled back" };

/** Says what is true of a running mod now, the worst first. @param {Data} mod @returns {[text: string, tone: string]} */
export function standingOf(mod) {
  const { deploy, failed_deploy: failed } = mod;
  const hasFailed = failed?.outcome === "failed probation";
  const failedBuild = build(failed?.mods.find((/** @type {Data} */ { name }) => name === mod.name).build);
  const outcome = deploy?.outcome === "passed probation" ? ", and passed probation" : "";
  /** @type {[string | false, string][]} */
  const all = [
    [deploy?.failed_clients > 0 && `Failed on ${deploy.failed_clients} of ${deploy.clients} clients`, "bad"],
    [hasFailed && `Build ${failedBuild} failed probation at ${time(failed.ended_at)}`, "bad"],
    [mod.switched_off.length > 0 && `Switched off: ${mod.switched_off.join(", ")}`, "bad"],
    [mod.build_errors > 0 && `${counted(mod.build_errors, "error")} in this build`, "bad"],
    [mod.probation_s > 0 && `On probation for ${mod.probation_s} s more`, "warn"],
    [failed?.outcome === "refused" && `A ${failed.action} was refused at ${time(failed.at)}`, "warn"],
    [deploy ? `${DONE[deploy.action]} at ${time(deploy.at)}${outcome}` : "Running", ""],
  ];
  const holding = all.filter(([text]) => text);
  return [holding.map(([text]) => text).join(". "), holding[0][1]];
}

/** @param {string} name @returns {[text: string, tone: string]} */
function standingNow(name) {
  const mod = server.state?.mods.find((/** @type {Data} */ other) => other.name === name);
  if (!mod) return [`${name} is not running`, ""];
  const [text, tone] = standingOf(mod);
  return [`build ${build(mod.hash)} runs. ${text}`, tone];
}

/** @param {Data} mod @param {string} label @param {string[]} flags @returns {Act} */
const trial = (mod, label, flags) => ({
  name: `${label} of ${mod.name}`,
  isImmediate: true,
  request: () => [mod.hash ? "reload" : "load", { args: [...flags, mod.name] }],
});

/** @param {Data} mod @returns {Act} */
function reload(mod) {
  const [rehearse, test] = [make("input", { type: "checkbox" }), make("input", { type: "checkbox" })];
  const flags = () => [rehearse.checked ? ["--rehearse"] : [], test.checked ? ["--test"] : []].flat();
  return {
    name: `Reload ${mod.name}`,
    about:
      mod.disk === "same"
        ? `Build ${build(mod.hash)} starts again.`
        : `Build ${build(mod.disk_hash)} takes the place of ${build(mod.hash)}.`,
    fields: [field("Only if a rehearsal finds no new error", rehearse), field("Only if its specs pass", test)],
    request: () => [
      "reload",
      { args: [...flags(), mod.name], expect: { [mod.name]: { running: mod.hash, disk: mod.disk_hash } } },
    ],
    now: () => standingNow(mod.name),
  };
}

/** @param {Data} mod @param {string} route @param {Partial<Act> & {name: string}} words @returns {Act} */
const change = (mod, route, words) => ({
  request: () => [route, { args: [mod.name], expect: { [mod.name]: { running: mod.hash ?? "" } } }],
  now: () => standingNow(mod.name),
  ...words,
});

/** @param {Data} mod @returns {string} */
function describeDisk(mod) {
  if (mod.disk === "unreadable") return mod.disk_error;
  if (mod.disk === "same") return "the same as what runs";
  const kinds = ["changed", "added", "removed"].filter((kind) => mod.disk_changes[kind].length > 0);
  return [`build ${build(mod.disk_hash)}`, ...kinds.map((kind) => `${kind} ${mod.disk_changes[kind].join(", ")}`)].join(
    "\n",
  );
}

/** The builds that this shows are those that its acts expect. @param {Data} listed */
async function openMod(listed) {
  const { name } = listed;
  const running = (await read("mods"))?.mods?.find((/** @type {Data} */ other) => other.name === name);
  const mod = running ?? listed;
  if (!mod.hash) {
    const load = actButton("Load", () => change(mod, "load", { name: `Load ${name}` }));
    openDialog(name, [
      buttonRow(
        actButton("Dry run", () => trial(mod, "Dry run", ["--dry-run"])),
        load,
      ),
      make("p", {}, "It is on disk, and not running."),
    ]);
    return;
  }
  const back = `Build ${build(mod.previous_hash)} takes the place of ${build(mod.hash)}. What has happened in the game stays.`;
  const gone = "Its players leave it. What it saved stays, and the rest is lost.";
  const now = make("p", { className: "now" });
  const buttons = buttonRow(
    actButton("Dry run", () => trial(mod, "Dry run", ["--dry-run"])),
    actButton("Rehearse", () => trial(mod, "Rehearsal", ["--dry-run", "--rehearse"])),
    actButton("Reload", () => reload(mod)),
    mod.previous_hash &&
      actButton("Roll back", () =>
        change(mod, "rollback", { name: `Roll back ${name}`, about: back, isHarmful: true }),
      ),
    actButton("Unload", () =>
      change(mod, "unload", { name: `Unload ${name}`, about: gone, isHarmful: true, typed: name }),
    ),
  );
  const about = facts([
    ["Version", mod.version],
    ["Build", build(mod.hash)],
    ["Build before", build(mod.previous_hash)],
    ["On disk", describeDisk(mod)],
    ["Folder", mod.folder],
    ["Memory", bytes(mod.memory_bytes)],
    ["What failed", mod.failed_deploy?.problem],
  ]);
  openDialog(name, [buttons, about, now], () => {
    const [text, tone] = standingNow(name);
    Object.assign(now, { textContent: `Now: ${text}`, className: `now ${tone}` });
  });
}

/** @returns {import("./view.js").View} */
export function running() {
  /** @type {Data | undefined} */
  let onDisk;
  let readAt = -Infinity;
  /** @param {Data} mod @returns {string} */
  const diskOf = (mod) => {
    const known = onDisk?.mods.find((/** @type {Data} */ other) => other.name === mod.name);
    return !known ? "" : !known.disk_hash ? "unreadable" : known.disk_hash === mod.hash ? "same" : "differs";
  };
  /** @type {import("./list.js").Column[]} */
  const columns = [
    { title: "Mod", text: (mod) => mod.name, className: "medium wraps" },
    {
      title: "Now",
      text: (mod) => (mod.hash ? standingOf(mod)[0] : "Not running"),
      tone: (mod) => (mod.hash ? standingOf(mod)[1] : "dim"),
      className: "wraps",
    },
    { title: "Build", text: (mod) => build(mod.hash), className: "medium wide" },
    { title: "On disk", text: diskOf, tone: (mod) => (diskOf(mod) === "same" ? "dim" : "warn"), className: "small" },
  ];
  const view = listView(
    [],
    { columns, key: ({ name }) => name, empty: "There are no mods.", open: openMod, appends: true },
    async () => {
      if (performance.now() > readAt + DISK_EVERY_MS) {
        readAt = performance.now();
        const answer = await read("mods");
        if (answer?.ok) onDisk = answer;
      }
      const mods = server.state?.mods;
      const isRunning = new Set(mods.map((/** @type {Data} */ mod) => mod.name));
      const others = (onDisk?.loadable ?? []).filter((/** @type {string} */ name) => !isRunning.has(name));
      return [...mods, ...others.map((/** @type {string} */ name) => ({ name }))];
    },
  );
  return {
    element: view.element,
    refresh(isAsked) {
      if (isAsked) readAt = -Infinity;
      return view.refresh(isAsked);
    },
  };
}

/** @param {Data} entry @returns {string} */
const whatOf = (entry) =>
  sentence(`${entry.action} ${entry.mods.map((/** @type {Data} */ { name }) => name).join(", ")}`);

/** @param {Data} entry @returns {string} */
function endingOf(entry) {
  const clients = entry.failed_clients > 0 ? `failed on ${entry.failed_clients} of ${entry.clients} clients; ` : "";
  return clients + (entry.outcome === "cut short" ? "its probation was cut short" : entry.outcome);
}

/** @returns {import("./view.js").View} */
export function history() {
  /** @param {Data} entry */
  const toneOf = ({ outcome, failed_clients }) =>
    failed_clients > 0 || outcome === "failed probation"
      ? "bad"
      : outcome === "refused" || outcome === "on probation"
        ? "warn"
        : "";
  /** @type {import("./list.js").Column[]} */
  const columns = [
    { title: "What", text: whatOf, className: "wraps" },
    { title: "When", text: (entry) => time(entry.at) },
    { title: "Who", text: (entry) => entry.by, className: "wide" },
    { title: "How it ended", text: endingOf, tone: toneOf, className: "wraps" },
  ];
  /** @param {Data} entry */
  const open = (entry) =>
    openDialog(whatOf(entry), [
      facts([
        ["When", time(entry.at)],
        ["Who", entry.by],
        ["Builds", entry.mods.map((/** @type {Data} */ mod) => `${mod.name} ${build(mod.build)}`).join("\n")],
        ["How it ended", endingOf(entry) + (entry.ended_at ? `, at ${time(entry.ended_at)}` : "")],
        ["Why", entry.problem],
      ]),
    ]);
  return listView(
    [],
    { columns, key: ({ number }) => number, empty: "Nothing has been deployed.", open },
    async () => (await read("deploys"))?.deploys,
  );
}
