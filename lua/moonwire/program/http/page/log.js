// The page of the live log.
import { make, searchBox, select, toolbar } from "./dom.js";
import { time } from "./format.js";
import { read, server } from "./server.js";

const MAX_LINES = 2000;

/** @type {Record<string, string>} */
const TONES = { warn: "warn", error: "bad" };

/** @returns {import("./view.js").View} */
export function log() {
  const search = searchBox("Filter", filterAll);
  const levels = /** @type {[string, string][]} */ ([
    ["info warn error", "Every line"],
    ["warn error", "Warnings and errors"],
    ["error", "Errors"],
  ]);
  const level = select(levels, { ariaLabel: "Level", onchange: filterAll });
  const lines = make("div", {
    className: "card stream",
    tabIndex: 0,
    role: "log",
    ariaLive: "off",
    ariaLabel: "The log",
  });
  let [last, run, isReading] = [0, 0, false];

  /** @param {HTMLElement} line */
  function filter(line) {
    const has = String(line.textContent).toLowerCase().includes(search.value.toLowerCase());
    line.hidden = !has || !level.value.includes(String(line.dataset.level));
  }

  function filterAll() {
    for (const line of lines.children) filter(/** @type {HTMLElement} */ (line));
    lines.scrollTop = lines.scrollHeight;
  }

  async function refresh() {
    if (isReading) return;
    if (run !== server.state?.started_ms) [last, run] = [0, server.state?.started_ms];
    isReading = true;
    const answer = await read("log", { after: last });
    isReading = false;
    const isFollowing = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 20;
    for (const { number, at, level, mod, text } of answer?.lines ?? []) {
      const line = make(
        "p",
        { className: TONES[level] ?? "" },
        make("time", {}, time(at)),
        " ",
        mod && `[${mod}] `,
        make("bdi", {}, text),
      );
      line.dataset.level = level;
      filter(lines.appendChild(line));
      last = number;
    }
    while (lines.children.length > MAX_LINES) lines.firstElementChild?.remove();
    if (isFollowing) lines.scrollTop = lines.scrollHeight;
  }
  return { element: make("div", {}, toolbar(search, level), lines), refresh };
}
