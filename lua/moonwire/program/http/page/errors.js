// The page of script errors, by build.
import { actButton, buttonRow, openDialog, saveButton } from "./dialogs.js";
import { facts, make, select } from "./dom.js";
import { build, time } from "./format.js";
import { read } from "./server.js";
import { listView } from "./view.js";

/** @typedef {import("./server.js").Data} Data */

/** Each listing makes the server encode up to 400 errors. */
const READ_EVERY_MS = 3000;

/** @param {Data} error @returns {string} */
const placeOf = (error) => (error.file ? `${error.file}:${error.line}` : (error.mod ?? "Moonwire"));

/** @param {Data} error @returns {"running" | "rehearsed" | "other"} */
const kindOf = (error) => (error.is_rehearsed ? "rehearsed" : error.is_running_build ? "running" : "other");

/** @param {Data} error @returns {string} */
const buildOf = (error) => `${build(error.build)} (${kindOf(error) === "other" ? "not running" : kindOf(error)})`;

/** @param {Data} error */
function open(error) {
  const lines = [
    `${placeOf(error)}: ${error.message}`,
    ...error.traceback.map((/** @type {string} */ frame) => `from ${frame}`),
  ];
  const writeSpec = actButton("Write a spec", () => ({
    name: `A spec for error ${error.number}`,
    isImmediate: true,
    request: () => ["errors", { args: ["--spec", String(error.number)] }],
    more: ({ spec }) => saveButton(`error_${error.number}_spec.lua`, `${spec}\n`),
  }));
  openDialog(`Error ${error.number}`, [
    error.side === "server" && buttonRow(writeSpec),
    make("pre", {}, lines.join("\n")),
    facts([
      ["In", error.callback],
      ["Side", error.side === "server" ? "the server" : `a client, by the word of ${error.reported_by.join(", ")}`],
      ["Build", buildOf(error)],
      ["Count", error.count.toLocaleString()],
      ["First", time(error.first_utc)],
      ["Last", time(error.last_utc)],
    ]),
  ]);
}

/** @returns {import("./view.js").View} */
export function errors() {
  const choices = /** @type {[string, string][]} */ ([
    ["", "All builds"],
    ["running", "The running builds"],
    ["rehearsed", "Rehearsed builds"],
    ["other", "Builds that are not running"],
  ]);
  const builds = select(choices, { ariaLabel: "Builds", onchange: () => refresh(true) });
  const clear = actButton("Clear", () => ({
    name: "Clear all errors",
    isHarmful: true,
    request: () => ["errors", { args: ["--clear"] }],
  }));
  /** @type {import("./list.js").Column[]} */
  const columns = [
    {
      title: "Error",
      text: (error) => `${placeOf(error)}: ${error.message}`,
      tone: (error) => (kindOf(error) === "running" ? "bad" : ""),
      className: "whole",
    },
    { title: "Count", text: (error) => error.count.toLocaleString(), className: "small" },
    { title: "Side", text: (error) => error.side, className: "small wide" },
    { title: "Build", text: buildOf, className: "medium wraps" },
    { title: "Last", text: (error) => time(error.last_utc), className: "medium wide" },
  ];
  const view = listView(
    [builds, clear],
    { columns, key: ({ number }) => number, empty: "There are no errors.", open },
    async () => {
      const all = (await read("errors"))?.errors;
      const chosen = all?.filter((/** @type {Data} */ error) => !builds.value || kindOf(error) === builds.value);
      return chosen?.sort((/** @type {Data} */ a, /** @type {Data} */ b) => b.number - a.number);
    },
  );
  let readAt = -Infinity;
  /** @param {boolean} isAsked */
  function refresh(isAsked) {
    if (!isAsked && performance.now() < readAt + READ_EVERY_MS) return undefined;
    readAt = performance.now();
    return view.refresh(isAsked);
  }
  return { element: view.element, refresh };
}
