// The console, which takes any line that `ctl` does.
import { confirmAct, textOf } from "./dialogs.js";
import { make } from "./dom.js";
import { time } from "./format.js";
import { act, read, server } from "./server.js";

const MAX_ANSWERS = 200;

/** These are confirmed first, as they are on the other pages. */
const HARMFUL =
  /^"?(stop|restore|restore-backup|purge|forget|forget-player|unload|rollback|handover|takeover|kick|ban)"?(\s|$)/;

/** What follows these may be a secret, so it is neither shown again nor remembered. */
const SECRET = /^("?password"?|"?set"?\s+[^\s=]+)[\s=].*/;

/** @param {HTMLInputElement} input @returns {Promise<string[]>} the choices, if there are several */
async function complete(input) {
  const typed = input.value;
  const words = typed.trimStart().split(/\s+/);
  /** @type {string[]} */
  const choices = (await read("complete", { args: words }))?.words ?? [];
  if (choices.length === 0 || input.value !== typed) return [];
  let common = choices[0];
  while (!choices.every((choice) => choice.startsWith(common))) common = common.slice(0, -1);
  const word = choices.length > 1 ? common : `${common.includes(" ") ? `"${common}"` : common} `;
  input.value = typed.replace(/\S*$/, () => word);
  return choices.length > 1 ? choices : [];
}

/** @returns {import("./view.js").View} */
export function commandLine() {
  const input = make("input", {
    ariaLabel: "Command",
    placeholder: "help",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
  });
  const run = make("button", { className: "main" }, "Run");
  const form = make("form", { className: "toolbar prompt" }, input, run);
  const answers = make("div", { className: "card stream", tabIndex: 0, role: "log", ariaLabel: "Answers" });
  answers.append(
    make("p", { className: "dim" }, "“help” lists the commands. Tab completes a word, and ↑ brings back a line."),
  );
  /** @type {string[]} */
  const earlier = [];
  let place = 0;

  /** @param {HTMLElement} element */
  function add(element) {
    answers.append(element);
    while (answers.children.length > 2 * MAX_ANSWERS) answers.firstElementChild?.remove();
    answers.scrollTop = answers.scrollHeight;
    return element;
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    const line = input.value.trim();
    if (!line || server.isLost) return;
    input.value = "";
    if (!SECRET.test(line)) earlier.push(line);
    place = earlier.length;
    if (HARMFUL.test(line))
      return confirmAct({ name: `Run “${line}”`, isHarmful: true, request: () => ["console", { line }] });
    add(
      make("p", { className: "typed" }, make("time", {}, time(Date.now() / 1000)), " ", line.replace(SECRET, "$1 …")),
    );
    const output = add(make("pre", { className: "dim" }, "Working…"));
    const answer = await act("console", { line });
    Object.assign(output, { textContent: textOf(answer), className: answer.ok ? "" : "bad" });
    answers.scrollTop = answers.scrollHeight;
  };

  input.onkeydown = async (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const completes = event.key === "Tab" && !event.shiftKey && input.value !== "";
    if (step || completes) event.preventDefault();
    if (step) {
      place = Math.max(0, Math.min(earlier.length, place + step));
      input.value = earlier[place] ?? "";
    }
    const choices = completes ? await complete(input) : [];
    if (choices.length > 0) add(make("p", { className: "dim" }, choices.join("  ")));
  };

  return {
    element: make("div", {}, form, answers),
    refresh() {
      run.disabled = server.isLost;
    },
  };
}
