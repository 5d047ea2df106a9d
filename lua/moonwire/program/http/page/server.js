// The page's end of the routes in docs/reference/monitoring.md, and what it knows of the server's health.

/** @typedef {Record<string, any>} Data whatever the server has answered */
/** @typedef {Record<string, {running?: string, disk?: string}>} Expected builds by mod */

const READ_TIMEOUT_MS = 3000;

/** The server does not begin a command that reaches it later than this, as after a stall. */
export const COMMAND_LIFE_MS = 5000;

export const server = {
  /** The newest state. @type {Data | undefined} */
  state: undefined,
  /** When that came, by `performance.now`. */
  heardAt: 0,
  /** The last request for the state failed. */
  isLost: false,
  /** Called whenever the state or `isLost` has been updated. @type {Set<() => void>} */
  watchers: new Set(),
};

/** @param {string} route @param {RequestInit} options @returns {Promise<Data>} */
async function request(route, options) {
  const token = sessionStorage.token;
  const response = await fetch(`api/${route}`, { ...options, headers: { Authorization: `Bearer ${token}` } });
  if (response.status === 401 && sessionStorage.token === token) delete sessionStorage.token;
  return response.json();
}

/** @param {string} part of the names of the players to list @returns {Promise<void>} */
export async function refreshState(part) {
  const route = `state?${new URLSearchParams({ name: part })}`;
  const state = await request(route, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) }).catch(() => undefined);
  server.isLost = !state?.status;
  if (!server.isLost) Object.assign(server, { state, heardAt: performance.now() });
  for (const watcher of server.watchers) watcher();
}

/**
 * Runs a command that changes nothing.
 * @param {string} route @param {Data} body
 * @returns {Promise<Data | undefined>} nothing if there was no answer in time
 */
export function read(route, body = {}) {
  const options = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(READ_TIMEOUT_MS) };
  return request(route, options).catch(() => undefined);
}

/**
 * Runs a command that changes something. It can take minutes, so there is no limit on the wait for its answer.
 * @param {string} route @param {{args?: string[], line?: string, name?: string, expect?: Expected}} body
 * @returns {Promise<Data>}
 */
export function act(route, body) {
  const before_ms = server.state?.now_ms + (performance.now() - server.heardAt) + COMMAND_LIFE_MS;
  const error = "No answer came, so this may or may not have been done. Look before you try again.";
  return request(route, { method: "POST", body: JSON.stringify({ ...body, before_ms }) }).catch(() => ({ error }));
}

/** @returns {string} what to tell the operator while the server does not answer, and otherwise "" */
export function describeLoss() {
  if (!server.isLost) return "";
  const since = new Date(Date.now() - (performance.now() - server.heardAt)).toLocaleTimeString();
  if (!server.state) return "The server does not answer.";
  return `The server has not answered since ${since}. What you see is from then, and nothing can be done until it does.`;
}
