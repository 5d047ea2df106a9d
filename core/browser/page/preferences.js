/** What the page remembers for a player's convenience. A browser may refuse to keep it, which does no harm. */

/** @typedef {"name" | "theme"} Preference */

/** @param {Preference} name */
export function recall(name) {
  try {
    return localStorage.getItem(`moonwire.1.${name}`) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {Preference} name
 * @param {string} value
 */
export function remember(name, value) {
  try {
    localStorage.setItem(`moonwire.1.${name}`, value);
  } catch {
    // It then lasts as long as the tab.
  }
}
