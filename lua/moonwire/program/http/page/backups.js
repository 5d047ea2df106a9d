// The page of backups and named saves.
import { actButton, buttonRow, confirmAct, openDialog } from "./dialogs.js";
import { button, facts, field, make, setText } from "./dom.js";
import { bytes, time } from "./format.js";
import { act, read } from "./server.js";
import { listView } from "./view.js";

/** @typedef {import("./server.js").Data} Data */
/** @typedef {import("./view.js").View} View */

/** @param {Data} backup */
function openBackup(backup) {
  const { name } = backup;
  const problem = make("p", { className: "bad", role: "alert" });
  const download = button("Download", async () => {
    const answer = await act("download", { name });
    if (answer.ok) make("a", { href: answer.url, download: name }).click();
    setText(problem, answer.error ?? "");
  });
  const restore = actButton("Restore", () => ({
    name: `Restore ${name}`,
    about: `The server restarts with the game as of ${time(backup.at)}. Accounts, roles and bans stay as they are. Players reconnect by themselves. The present world is kept in the data folder.`,
    typed: "restore",
    isHarmful: true,
    request: () => ["restore-backup", { args: [name] }],
  }));
  const about = facts([
    ["Taken", time(backup.at)],
    ["Size", bytes(backup.bytes)],
    ["Holds", "The world, the mods, the config and the server’s secret key, so keep it private."],
  ]);
  openDialog(name, [buttonRow(download, restore), about, problem]);
}

/** @returns {View} */
export function backups() {
  const take = button(
    "Back up now",
    () => confirmAct({ name: "A backup", isImmediate: true, request: () => ["backup", {}] }),
    "main",
  );
  const status = make("span", { className: "status" });
  /** @type {import("./list.js").Column[]} */
  const columns = [
    { title: "Taken", text: (backup) => time(backup.at) },
    { title: "How", text: (backup) => (backup.kind === "auto" ? "on schedule" : "on request") },
    { title: "Size", text: (backup) => bytes(backup.bytes), className: "medium" },
    { title: "File", text: (backup) => backup.name, className: "wide" },
  ];
  return listView(
    [take, status],
    { columns, key: ({ name }) => name, empty: "There are no backups yet.", open: openBackup },
    async () => {
      const answer = await read("backups");
      if (!answer?.ok) return undefined;
      const next = answer.next_at ? `The next is due at ${time(answer.next_at)}.` : "None is taken automatically.";
      status.className = `status ${answer.failure ? "bad" : ""}`;
      setText(status, answer.failure ? `The one at ${time(answer.failure.at)} failed; the overview says why.` : next);
      return answer.backups;
    },
  );
}

/** @param {Data} save */
function openSave({ name, at }) {
  const restore = actButton("Restore", () => ({
    name: `Restore “${name}”`,
    about: `The game goes back to ${time(at)}, with everyone connected. What has happened since is lost, unless you save it first.`,
    typed: "restore",
    isHarmful: true,
    request: () => ["restore", { args: [name] }],
  }));
  const forget = actButton("Delete", () => ({
    name: `Delete “${name}”`,
    isHarmful: true,
    request: () => ["forget", { args: [name] }],
  }));
  openDialog(name, [buttonRow(restore, forget), facts([["Saved", time(at)]])]);
}

/** @returns {View} */
export function saves() {
  const save = actButton("Save the game", () => {
    const name = make("input", { required: true, maxLength: 64 });
    const about = "A save of the same name is replaced. Saves lie inside the world, so each backup has them all.";
    return {
      name: "Save the game",
      about,
      fields: [field("Name", name)],
      request: () => ["save", { args: [name.value] }],
    };
  });
  /** @type {import("./list.js").Column[]} */
  const columns = [
    { title: "Name", text: ({ name }) => name },
    { title: "Saved", text: ({ at }) => time(at) },
  ];
  return listView(
    [save],
    { columns, key: ({ name }) => name, empty: "There are no named saves.", open: openSave },
    async () => (await read("saves"))?.saves,
  );
}
