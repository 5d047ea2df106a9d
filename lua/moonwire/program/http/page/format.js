// Words numbers and times for people.

/** @param {number} count @returns {string} */
export function bytes(count) {
  if (count < 1e3) return `${count} B`;
  return count < 1e6 ? `${+(count / 1e3).toFixed(1)} kB` : `${+(count / 1e6).toFixed(1)} MB`;
}

/** @type {[seconds: number, unit: string][]} */
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
];

/** @param {number} seconds @returns {string} */
export function duration(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** In the reader's time zone, with the date unless it is today. @param {number} seconds since 1970 @returns {string} */
export function time(seconds) {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

/** @param {number} count @param {string} noun @returns {string} */
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string | undefined} hash @returns {string} */
export const build = (hash) => hash?.slice(0, 8) ?? "";

/** @param {string} text @returns {string} */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
