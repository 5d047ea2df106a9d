// The page of settings: the server's own, and each mod's, with a control that fits its type.
import { actButton, confirmAct } from "./dialogs.js";
import { field, make, select, setText, toolbar } from "./dom.js";
import { time } from "./format.js";
import { act, read, server } from "./server.js";

/** @typedef {import("./server.js").Data} Data */

/** @param {Data} setting as `ctl settings` declares it @returns {HTMLInputElement | HTMLSelectElement} */
function controlFor({ kind, choices, optional, is_secret, low, high, step, size }) {
  if (is_secret) return make("input", { type: "password", autocomplete: "new-password" });
  if (kind === "bool" && !optional) return make("input", { type: "checkbox" });
  if (kind === "enum" || kind === "bool") {
    const values = [...(choices ?? ["true", "false"]), ...(optional ? ["nil"] : [])];
    return select(values.map((value) => [value, value === "nil" ? "(none)" : value]));
  }
  if (kind !== "int" && kind !== "float") return make("input", kind === "string" && size ? { maxLength: size } : {});
  const range = Object.fromEntries(
    Object.entries({ min: low, max: high }).filter(([, end]) => Number.isSafeInteger(Math.round(end))),
  );
  return make("input", { type: "number", required: !optional, step: kind === "int" ? 1 : (step ?? "any"), ...range });
}

/** One setting's form. Its control follows the server's value, except while the operator is changing it. */
class Setting {
  #isEdited = false;
  #isSaving = false;
  #outcome = make("span", { className: "outcome", role: "status" });
  #save = make("button", { disabled: true }, "Save");

  /** @param {Data} declared @param {(value: string) => [string, {args: string[]}]} request */
  constructor(declared, request) {
    this.control = controlFor(declared);
    this.element = make(
      "form",
      { className: "setting" },
      field(declared.name, this.control),
      this.#save,
      this.#outcome,
    );
    this.control.oninput = () => {
      this.#isEdited = true;
      this.#updateButton();
      setText(this.#outcome, "");
    };
    this.element.onsubmit = async (event) => {
      event.preventDefault();
      if (this.#save.disabled) return;
      this.#isSaving = true;
      this.#updateButton();
      const { control } = this;
      const typed =
        control instanceof HTMLInputElement && control.type === "checkbox" ? String(control.checked) : control.value;
      const answer = await act(...request(typed === "" && declared.optional && !declared.is_secret ? "nil" : typed));
      this.#isEdited = !answer.ok;
      this.#isSaving = false;
      this.#updateButton();
      if (declared.is_secret) control.value = "";
      this.#outcome.className = `outcome ${answer.ok ? "dim" : "bad"}`;
      this.#outcome.title = answer.text ?? answer.error;
      setText(this.#outcome, answer.ok ? `At ${time(Date.now() / 1000)}: ${answer.text}` : answer.error);
    };
  }

  #updateButton() {
    this.#save.disabled = !this.#isEdited || this.#isSaving || server.isLost;
  }

  /** @param {Data} declared */
  show({ shown, is_secret, optional }) {
    const { control } = this;
    this.#updateButton();
    if (this.#isEdited) return;
    if (is_secret && control instanceof HTMLInputElement) control.placeholder = shown;
    else if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = shown === "true";
    else control.value = shown === "nil" && optional && control instanceof HTMLInputElement ? "" : shown;
  }
}

/** @returns {import("./view.js").View} */
export function ofMods() {
  const element = make("div", { className: "card" });
  /** @type {Map<string, Setting>} by its declaration, so that one whose type has changed gets a new control */
  const forms = new Map();
  return {
    element,
    async refresh() {
      /** @type {Data[] | undefined} */
      const declared = (await read("settings"))?.declared;
      if (!declared) return;
      const present = new Map(declared.map((setting) => [JSON.stringify({ ...setting, shown: "" }), setting]));
      if (forms.size === 0) element.replaceChildren();
      for (const [key, form] of forms) form.element.inert = !present.has(key);
      for (const [key, setting] of present) {
        const form = forms.get(key) ?? new Setting(setting, (value) => ["set", { args: [setting.name, value] }]);
        if (!forms.has(key)) element.append(form.element);
        forms.set(key, form);
        form.show(setting);
      }
      if (forms.size === 0) element.replaceChildren(make("p", { className: "empty" }, "No mod has a setting."));
    },
  };
}

/** @returns {import("./view.js").View} */
export function ofServer() {
  const name = new Setting({ name: "Name", kind: "string", size: 100 }, (value) => ["name", { args: [value] }]);
  const cap = new Setting({ name: "Most players", kind: "int", low: 1, high: 4000 }, (value) => [
    "cap",
    { args: [value] },
  ]);
  const needs = make("span", { className: "status" });
  const setPassword = actButton("Set a password", () => {
    const typed = make("input", { type: "password", autocomplete: "new-password", required: true });
    return {
      name: "Set the password",
      fields: [field("Password", typed)],
      request: () => ["password", { args: [typed.value] }],
    };
  });
  const removePassword = make("button", {}, "Remove it");
  removePassword.onclick = () =>
    confirmAct({ name: "Remove the password", isHarmful: true, request: () => ["password", { args: ["off"] }] });
  return {
    element: make("div", { className: "card" }, name.element, cap.element, toolbar(setPassword, removePassword, needs)),
    async refresh() {
      name.show({ shown: server.state?.status.name });
      cap.show({ shown: String(server.state?.status.max_players) });
      const answer = await read("password");
      if (answer?.ok) setText(needs, answer.password ? "Joining needs a password." : "Joining needs no password.");
    },
  };
}
