/** The Moonwire client, for a browser or Node. docs/reference/javascript.md is its guide. */
export { Client, join } from "./client.js";
export { readKeyFile, writeKeyFile } from "./keys.js";
export { MoonwireError } from "./node.js";
export { Storage } from "./storage.js";
export { Entity, Player } from "./values.js";
export { Voice } from "./voice.js";

/** @typedef {import("./types.js").JoinOptions} JoinOptions */
/** @typedef {import("./types.js").Denial} Denial */
/**
 * @template {Schema} [S=import("./types.js").AnySchema]
 * @typedef {import("./types.js").Events<S>} Events
 */
/** @typedef {import("./types.js").Schema} Schema */
/** @typedef {import("./types.js").Screen} Screen */
/** @typedef {import("./types.js").Widget} Widget */
