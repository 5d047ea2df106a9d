/** The simple widgets. list.js and map.js have the other two. */
import { make, onPress, setAttribute, setStyle, setText } from "./dom.js";
import { say } from "./words.js";

/** @import { ButtonWidget, GaugeWidget, InputWidget, TextWidget } from "../client/types.js" */
/** @import { View } from "./dom.js" */
/** @import { Owner } from "./panels.js" */

/** @returns {View<TextWidget>} */
export function viewText() {
  const element = make("p");
  return {
    element,
    show({ text, style }) {
      setText(element, text);
      setStyle(element, style);
    },
  };
}

/** @returns {View<GaugeWidget>} */
export function viewGauge() {
  const [name, note, fill] = [make("span", "text"), make("span", "note"), make("div")];
  const element = make("div", "gauge", name, note, make("div", "bar", fill));
  element.role = "meter";
  return {
    element,
    show({ label, value, min, max, text, style }) {
      const share = Math.max(0, Math.min(1, (value - min) / (max - min) || 0));
      setText(name, label);
      setText(note, text);
      setStyle(fill, style);
      setAttribute(element, "aria-label", label);
      setAttribute(element, "aria-valuenow", Math.round(share * 100));
      setAttribute(element, "aria-valuetext", text);
      fill.style.transform = `scaleX(${share})`;
    },
  };
}

/**
 * @param {Owner} owner
 * @returns {View<ButtonWidget>}
 */
export function viewButton(owner) {
  const element = make("button");
  /** @type {number | undefined} */
  let action;
  onPress(element, () => owner.act(action));
  return {
    element,
    show({ text, style, on_click }) {
      action = on_click;
      setText(element, text);
      setStyle(element, style);
      setAttribute(element, "aria-disabled", action === undefined || undefined); // `disabled` would lose the focus
    },
  };
}

/**
 * @param {Owner} owner
 * @returns {View<InputWidget>}
 */
export function viewInput(owner) {
  const [name, field] = [make("span"), make("input")];
  const element = make("form", "field", make("label", "", name, field), make("button", "", say("submit")));
  /** @type {InputWidget} */
  let widget;
  let isEdited = false;
  field.autocomplete = "off";
  field.oninput = () => {
    isEdited = true;
    field.setCustomValidity(new TextEncoder().encode(field.value).length > widget.max_bytes ? say("too_long") : "");
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    isEdited = false;
    field.blur();
    owner.act(widget.on_submit, field.value.toWellFormed().replace(/\p{Cc}/gu, " "));
  };
  return {
    element,
    show(next) {
      widget = next;
      setText(name, widget.label);
      if (!isEdited && field.value !== (widget.value ?? "")) field.value = widget.value ?? "";
    },
  };
}
