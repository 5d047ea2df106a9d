// Dialogs. Every act is made in one, under the name of what it acts on. A dialog hangs from the top of the window, and
// all that changes in it lies below its buttons, so that those never move.
import { button, field, make, setText, shown } from "./dom.js";
import { time } from "./format.js";
import { COMMAND_LIFE_MS, act, describeLoss, server } from "./server.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./server.js").Data} Data */

/** Hears when the last dialog has closed. */
export const dialogs = new EventTarget();

export function closeAll() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * @param {string} title
 * @param {Child[]} content
 * @param {() => void} [update] is called now, and whenever the server's state has been updated
 * @returns {HTMLDialogElement}
 */
export function openDialog(title, content, update) {
  closeAll();
  const heading = make("h2", { id: "dialog-title", tabIndex: -1, autofocus: true }, make("bdi", {}, title));
  const lost = make("p", { className: "lost" });
  const close = make("button", { className: "close", ariaLabel: "Close", onclick: closeAll }, "✕");
  const dialog = make("dialog", { ariaLabel: title }, make("header", {}, heading, close), ...shown(content), lost);
  function watch() {
    setText(lost, describeLoss());
    update?.();
  }
  server.watchers.add(watch);
  dialog.onclose = () => {
    server.watchers.delete(watch);
    dialog.remove();
    if (!document.querySelector("dialog[open]")) dialogs.dispatchEvent(new Event("closed"));
  };
  watch();
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/**
 * @typedef {object} Act
 * @property {string} name of the act and its subject, as in "Kick Ben"; it is the title and the button
 * @property {string} [about] what will happen
 * @property {HTMLElement[]} [fields]
 * @property {boolean} [isHarmful]
 * @property {string} [typed] what the operator must type first, for an act that is hard to undo
 * @property {() => [route: string, body: Parameters<typeof act>[1]]} request
 * @property {() => [text: string, tone: string]} [now] says how the subject stands, for as long as the answer is shown
 * @property {(answer: Data) => Child} [more] adds to a successful answer
 * @property {boolean} [isImmediate] it changes nothing, and so needs no confirmation
 */

/** @param {Data} answer @returns {string} */
export const textOf = (answer) => [answer.text ?? answer.error, ...(answer.remarks ?? [])].join("\n");

/** @param {Data} answer @returns {string} */
const toneOf = (answer) => (!answer.ok || answer.clients?.failed > 0 ? "bad" : "");

/** Asks for confirmation, makes the request once, and shows its answer. @param {Act} spec */
export function confirmAct(spec) {
  const typed = make("input", { autocomplete: "off", autocapitalize: "off", oninput: () => update() });
  const go = make("button", { className: spec.isHarmful ? "harmful" : "main" }, make("bdi", {}, spec.name));
  const cancel = button("Cancel", closeAll);
  const inputs = make(
    "fieldset",
    {},
    ...(spec.fields ?? []),
    spec.typed && field(`Type “${spec.typed}” to confirm`, typed),
  );
  const form = make("form", {}, spec.about && make("p", {}, spec.about), inputs);
  const now = make("p", { className: "now" });
  const result = make("div", { role: "status" });
  let sentAt = 0;
  let isAnswered = false;

  function update() {
    go.disabled = sentAt > 0 || server.isLost || (spec.typed !== undefined && typed.value !== spec.typed);
    if (sentAt > 0 && !isAnswered) {
      const isOverdue = server.isLost && performance.now() > sentAt + COMMAND_LIFE_MS;
      setText(result, isOverdue ? "No answer. If the server had not begun this by now, it never will." : "Working…");
    }
    if (!isAnswered || !spec.now) return;
    const [text, tone] = spec.now();
    now.className = `now ${tone}`;
    setText(now, `Now: ${text}`);
  }

  async function send() {
    sentAt = performance.now();
    inputs.disabled = true;
    cancel.textContent = "Close";
    update();
    const answer = await act(...spec.request());
    isAnswered = true;
    const heading = make(
      "h3",
      {},
      `${answer.ok ? "Answer" : answer.text ? "Refused" : "Not done"}, at ${time(Date.now() / 1000)}`,
    );
    const text = make("pre", { className: toneOf(answer) }, textOf(answer));
    result.replaceChildren(...shown([heading, text, answer.ok && spec.more?.(answer)]));
    dialogs.dispatchEvent(new Event("acted"));
    if (!dialog.open && !answer.ok && !document.querySelector("dialog[open]")) openDialog(spec.name, [result]);
  }

  form.append(make("div", { className: "buttons" }, !spec.isImmediate && go, cancel));
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!go.disabled) send();
  };
  const dialog = openDialog(spec.isImmediate ? spec.name : `${spec.name}?`, [form, now, result], update);
  if (spec.isImmediate && !server.isLost) send();
}

/** A button that leads to an act. @param {string} label @param {() => Act} describe @returns {HTMLButtonElement} */
export const actButton = (label, describe) => button(label, () => confirmAct(describe()));

/** @param {...Child} children @returns {HTMLElement} */
export const buttonRow = (...children) => make("div", { className: "buttons" }, ...children);

/** @param {string} text @returns {HTMLElement} a button that saves it as a file @param {string} name */
export function saveButton(name, text) {
  return button(`Save as ${name}`, () => {
    const href = URL.createObjectURL(new Blob([text]));
    make("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  });
}
