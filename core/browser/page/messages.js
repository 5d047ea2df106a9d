/** The chat's lines, and toasts. */
import { byId, make, setStyle } from "./dom.js";

/** @import { Line } from "../client/types.js" */

const MAX_LINES = 500;
const MAX_TOASTS = 4;
const TOAST_MS = 4000;

/**
 * @param {HTMLElement} list
 * @param {Line} line
 * @param {number} most
 */
function append(list, { text, style }, most) {
  const element = make("p", "", text);
  setStyle(element, style);
  list.append(element);
  if (list.children.length > most) list.firstElementChild?.remove();
  return element;
}

/** @param {Line} line */
export function addToChat(line) {
  const lines = byId("lines");
  const isAtEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 24;
  append(lines, line, MAX_LINES);
  if (isAtEnd) requestAnimationFrame(() => (lines.scrollTop = lines.scrollHeight));
}

/** @param {Line} line */
export function toast(line, ms = TOAST_MS) {
  const element = append(byId("toasts"), line, MAX_TOASTS);
  setTimeout(() => element.remove(), ms);
}
