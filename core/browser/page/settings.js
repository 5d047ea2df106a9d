/** The dialog for the colours and the player's key. */
import { readKeyFile, writeKeyFile } from "../client/index.js";
import { byId, make } from "./dom.js";
import { recall, remember } from "./preferences.js";
import { say } from "./words.js";

/** @import { Storage } from "../client/index.js" */

const MAX_KEY_FILE_BYTES = 4096;

function offerThemes() {
  const choice = byId("theme", HTMLSelectElement);
  document.documentElement.dataset.theme = choice.value = recall("theme");
  choice.onchange = () => remember("theme", (document.documentElement.dataset.theme = choice.value));
}

/** @param {Storage} storage */
async function exportKey(storage) {
  const link = make("a");
  link.href = URL.createObjectURL(new Blob([writeKeyFile(await storage.secret())]));
  link.download = "player.key";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

/**
 * @param {Storage} storage
 * @param {File} file
 * @returns {Promise<string>} what to tell the player
 */
async function importKey(storage, file) {
  const secret = readKeyFile(await file.slice(0, MAX_KEY_FILE_BYTES).text());
  if (secret !== (await storage.secret()) && !confirm(say("import_sure"))) return "";
  await storage.setSecret(secret);
  return say("imported");
}

/** @param {Storage} storage */
export function offerSettings(storage) {
  const picker = byId("key-file", HTMLInputElement);
  const news = byId("key-news");
  offerThemes();
  byId("open-settings").onclick = () => {
    news.textContent = "";
    byId("settings", HTMLDialogElement).showModal();
  };
  byId("export").onclick = () => exportKey(storage);
  byId("import").onclick = () => picker.click();
  picker.onchange = async () => {
    const file = picker.files?.[0];
    if (file) news.textContent = await importKey(storage, file).catch((error) => error.message);
    picker.value = "";
  };
}
