/**
 * The list widget. A row is moved by dragging its handle, or by pressing its handle and then another row's, which works
 * with a keyboard and a screen reader too.
 */
import { keyedList, make, onPress, setAttribute, setStyle, setText } from "./dom.js";
import { toast } from "./messages.js";
import { viewText } from "./widgets.js";
import { say } from "./words.js";

/** @import { Line, ListWidget, Row } from "../client/types.js" */
/** @import { View } from "./dom.js" */
/** @import { Owner } from "./panels.js" */

/**
 * What the rows of one list share. Rows are counted from 0.
 * @typedef {object} Reordering
 * @property {number} [action]
 * @property {number} [picked] the row that is being moved
 * @property {number} [target] the row that it is being dragged over
 * @property {(to: number | undefined) => void} drop
 */

/**
 * @param {HTMLElement} handle
 * @param {() => number} indexOf
 * @param {Reordering} reordering
 */
function makeDraggable(handle, indexOf, reordering) {
  let wasDragged = false;
  handle.onpointerdown = ({ pointerId }) => {
    wasDragged = false;
    handle.setPointerCapture(pointerId);
  };
  handle.onpointermove = ({ pointerId, clientY }) => {
    if (!handle.hasPointerCapture(pointerId)) return;
    const rows = [...(handle.closest("ul")?.children ?? [])];
    const over = Math.max(
      0,
      rows.findLastIndex((row) => row.getBoundingClientRect().top <= clientY),
    );
    wasDragged ||= over !== indexOf();
    if (wasDragged) [reordering.picked, reordering.target] = [indexOf(), over];
  };
  handle.onpointerup = () => wasDragged && reordering.drop(reordering.target);
  handle.onpointercancel = () => reordering.drop(undefined);
  handle.onclick = ({ detail }) => {
    if (wasDragged && detail) return;
    if (reordering.picked !== undefined) return reordering.drop(indexOf());
    reordering.picked = indexOf();
    toast({ text: say("reorder_picked") });
  };
}

/**
 * @param {Owner} owner
 * @param {Reordering} reordering
 * @param {Row} row
 * @returns {View<Row>}
 */
function viewRow(owner, reordering, row) {
  const [text, detail, note, spans] = [make("span"), make("span", "detail"), make("span"), make("span", "spans")];
  const parts = [make("span", "text", text, detail), make("span", "note", spans, note)];
  const body = make(row.on_click === undefined ? "div" : "button", "row", ...parts);
  const handle = make("button", "handle", "⠿");
  const element = make("li", "", handle, body);
  const showSpans = keyedList(
    spans,
    (/** @type {Line} */ _, index) => index,
    () => /** @type {View<Line>} */ (viewText()),
  );
  let index = 0;
  onPress(body, () => owner.act(row.on_click));
  makeDraggable(handle, () => index, reordering);
  return {
    element,
    show(next, place) {
      [row, index] = [next, place];
      setText(text, row.text);
      setText(detail, row.detail);
      setText(note, row.note);
      setStyle(body, row.style);
      showSpans(row.spans ?? []);
      setAttribute(element, "data-target", reordering.target === index || undefined);
      setAttribute(handle, "hidden", reordering.action === undefined ? "" : undefined);
      if (reordering.action === undefined) return;
      setAttribute(handle, "aria-label", say("reorder", { name: row.text }));
      setAttribute(handle, "aria-pressed", reordering.picked === index);
    },
  };
}

/**
 * @param {Owner} owner
 * @returns {View<ListWidget>}
 */
export function viewList(owner) {
  const element = make("ul", "rows");
  /** @type {Reordering} */
  const reordering = {
    drop(to) {
      const from = this.picked;
      this.picked = this.target = undefined;
      if (from === undefined || to === undefined || from === to || from >= element.children.length) return;
      owner.act(this.action, from + 1, to + 1);
    },
  };
  const showRows = keyedList(
    element,
    (/** @type {Row} */ row, index) => `${index} ${row.on_click === undefined}`,
    (row) => viewRow(owner, reordering, row),
  );
  return {
    element,
    show({ rows, on_reorder }) {
      reordering.action = on_reorder;
      showRows(rows);
    },
  };
}
