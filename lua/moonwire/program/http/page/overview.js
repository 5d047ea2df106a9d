// The first page: plots of the last five minutes, and whatever needs the operator's attention.
import { make, setText } from "./dom.js";
import { bytes, counted, duration, time } from "./format.js";
import { standingOf } from "./mods.js";
import { server } from "./server.js";

/** @typedef {import("./server.js").Data} Data */
/** @typedef {{title: string, lines: Record<string, string>, show: (value: number) => string}} Plot */

const SHORTEST_PLOT_S = 60;

/** @type {Plot[]} */
const PLOTS = [
  { title: "Tick time", lines: { tick_ms: "mean", worst_tick_ms: "worst" }, show: (ms) => `${ms} ms` },
  { title: "Traffic", lines: { bytes_out: "out", bytes_in: "in" }, show: (count) => `${bytes(count)}/s` },
  { title: "Players", lines: { players: "online" }, show: String },
];

/** @param {string} tag @param {Record<string, string>} attributes @returns {SVGElement} */
function makeSvg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** @param {Plot} plot @returns {{element: HTMLElement, draw: (history: Record<string, number[]>) => void}} */
function makePlot({ title, lines, show }) {
  const names = Object.keys(lines);
  const polylines = names.map((_, index) => makeSvg("polyline", { class: `line${index}` }));
  const legends = names.map((_, index) => make("span", { className: `line${index}` }));
  const svg = makeSvg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title });
  svg.append(makeSvg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }), ...[...polylines].reverse());
  const [top, from] = [make("span"), make("span")];
  const chart = make("div", { className: "chart" }, top, svg, from, make("span", { className: "to" }, "now"));
  return {
    element: make(
      "section",
      { className: "card" },
      make("h3", {}, title),
      make("p", { className: "legend" }, ...legends),
      chart,
    ),
    draw(history) {
      const series = names.map((name) => history[name] ?? []);
      const most = Math.max(1, ...series.flat());
      const limit =
        [1, 2, 5, 10].map((step) => step * 10 ** Math.floor(Math.log10(most))).find((round) => round >= most) ?? most;
      const span = Math.max(SHORTEST_PLOT_S, series[0].length);
      setText(top, show(limit));
      setText(from, `${duration(span)} ago`);
      series.forEach((values, index) => {
        const points = values.map((value, at) => [
          100 - (100 * (values.length - 1 - at)) / span,
          100 - (100 * value) / limit,
        ]);
        polylines[index].setAttribute("points", points.join(" "));
        setText(legends[index], `${lines[names[index]]} ${show(values.at(-1) ?? 0)}`);
      });
    },
  };
}

/** @param {Data} state @returns {[subject: string, text: string, tone: string][]} */
function listFindings({ status, mods, backups, recording }) {
  /** @type {[string, string, string][]} */
  const findings = mods.map((/** @type {Data} */ mod) => [mod.name, ...standingOf(mod)]);
  const ticks = `${status.tick_hz} a second; ${status.late_ticks.toLocaleString()} late in ${duration(status.uptime_s)}`;
  findings.push(["Ticks", ticks, status.worst_tick_ms > 1000 / status.tick_hz ? "warn" : ""]);
  if (backups.failure)
    findings.push(["Backups", `Failed at ${time(backups.failure.at)}: ${backups.failure.problem}`, "bad"]);
  else if (backups.next_at) findings.push(["Backups", `The next is due at ${time(backups.next_at)}`, ""]);
  else findings.push(["Backups", "None is taken automatically", "warn"]);
  const recorded = `${duration(recording.seconds)} of play to rehearse on, in ${bytes(recording.bytes)}`;
  findings.push([
    "Recording",
    recording.problem ? `Off, since ${recording.problem}` : recorded,
    recording.problem ? "warn" : "",
  ]);
  if (status.standby !== "none") findings.push(["Standby", status.standby.replace("_", " "), ""]);
  findings.push(["Address", `${status.address}; ${counted(status.joins, "join")} since the start`, ""]);
  return findings;
}

/** @returns {import("./view.js").View} */
export function overview() {
  const plots = PLOTS.map(makePlot);
  const findings = make("dl", { className: "card" });
  return {
    element: make("div", {}, make("div", { className: "plots" }, ...plots.map(({ element }) => element)), findings),
    refresh() {
      const state = /** @type {Data} */ (server.state);
      for (const plot of plots) plot.draw(state.history);
      const rows = listFindings(state).map(([subject, text, className]) => [
        make("dt", {}, subject),
        make("dd", { className }, text),
      ]);
      findings.replaceChildren(...rows.flat());
    },
  };
}
