/**
 * The shapes of what a client takes and gives. docs/reference/library.md says what each key means.
 * No page loads this file, so what is written here adds nothing to a download.
 */

/** @import { Storage } from "./storage.js" */
/** @import { Entity, Player } from "./values.js" */

/**
 * @typedef {object} JoinOptions
 * @property {string} [name] the player's
 * @property {string} [password]
 * @property {string} [language] such as "de" or "pt-BR"
 * @property {string} [secret] the player's key, as 64 hex digits; by default the storage's
 * @property {Storage} [storage] by default the browser's
 * @property {boolean} [reconnect] false ends the game when the server is lost
 * @property {boolean} [rtc] false keeps to the WebSocket
 * @property {typeof WebSocket} [WebSocket] for a Node that has none
 * @property {Record<string, (...args: any[]) => unknown>} [functions] what the mods can call as `mw.game.NAME`
 * @property {number} [budget] the milliseconds that one callback of a mod may take
 * @property {number} [memory] the MiB that one mod may use
 * @property {number} [lag] with `jitter` and `loss`, makes the connection worse, to try a game on it
 * @property {number} [jitter]
 * @property {number} [loss]
 */

/**
 * What `moonwire types --typescript` writes for a game.
 * @typedef {object} Schema
 * @property {Record<string, object>} entities
 * @property {Record<string, {fields: object, reply: unknown}>} requests
 * @property {Record<string, object>} holds
 * @property {Record<string, object>} inputs
 * @property {Record<string, string>} aliases the bare name of each "mod.Type" that has one
 */

/**
 * For a game whose schema is not given.
 * @typedef {object} AnySchema
 * @property {Record<string, Record<string, any>>} entities
 * @property {Record<string, {fields: Record<string, unknown>, reply: any}>} requests
 * @property {Record<string, Record<string, unknown>>} holds
 * @property {Record<string, Record<string, unknown>>} inputs
 * @property {{}} aliases
 */

/**
 * An entity of a type. Both of the type's names give the same.
 * @template {Schema} S
 * @template {string} Type
 * @typedef {Entity<Type extends keyof S["aliases"] ? S["aliases"][Type] : Type>} EntityOf
 */

/**
 * A message's fields as arguments. They can be left out if each of them can.
 * @template Fields
 * @typedef {{} extends Fields ? [fields?: Fields] : [fields: Fields]} Given
 */

/**
 * The names of the fields that hold a number or a vector.
 * @template Fields
 * @typedef {{[Name in keyof Fields]-?: NonNullable<Fields[Name]> extends number | bigint | Point ? Name : never}[keyof Fields] & string} Moving
 */

/**
 * @template Reply
 * @typedef {{reply: Reply, denial?: undefined} | {reply?: undefined, denial: Denial}} Answer
 */

/** @typedef {{reason: string, text: string}} Denial */
/** @typedef {{text: string, style?: string}} Line */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {string | number | bigint} Key */

/**
 * An entity's event. A test of `of` tells TypeScript the type of the rest.
 * @template {Schema} S
 * @template {keyof S["entities"]} [Type=keyof S["entities"]]
 * @typedef {Type extends string ? {entity: EntityOf<S, Type>, of: Type, key?: Key, fields: S["entities"][Type]} : never} Sighting
 */

/**
 * @template {Schema} S
 * @template {keyof S["entities"]} [Type=keyof S["entities"]]
 * @typedef {Type extends string ? {entity: EntityOf<S, Type>, of: Type} : never} Departure
 */

/**
 * The events, by their types. Those of the library's that a client can have are here, except `move`, `stay` and
 * `answer`, which this client deals with itself.
 * @template {Schema} [S=AnySchema]
 * @typedef {object} Events
 * @property {{key: string}} connected
 * @property {{mod: string, received: number, size: number}} progress
 * @property {{server: string}} ready
 * @property {{reason: string, text: string, key?: string}} closed
 * @property {{reason: string, text: string, seconds: number}} reconnecting
 * @property {{name: string, link: string}} moved
 * @property {{name: string, address: string, key: string, text: string}} migrated
 * @property {{state: "ready" | "none" | "following", name: string, text: string}} standby
 * @property {{name: string, denial: Denial}} denied
 * @property {Sighting<S>} spawn
 * @property {Sighting<S> & {changed: string[]}} change
 * @property {Departure<S>} despawn
 * @property {{player: Player, name: string, speaking: boolean, me?: boolean}} speaking
 * @property {{player: Player, name: string, muted: boolean}} muted
 * @property {Line} chat
 * @property {Line} toast
 * @property {{level: string, mod?: string, text: string}} log
 * @property {{level: string, mod?: string, text: string}} print
 * @property {{}} update
 */

/** @typedef {Line & {detail?: string, note?: string, on_click?: number, spans?: Line[]}} Row */
/** @typedef {Point & {glyph?: string, label?: string, style?: string, on_click?: number}} MapItem */
/** @typedef {{from: Point, to: Point, style?: string}} MapLine */

/** @typedef {Line & {kind: "text"}} TextWidget */
/** @typedef {Line & {kind: "button", on_click?: number}} ButtonWidget */
/** @typedef {{kind: "gauge", label?: string, value: number, min: number, max: number} & Partial<Line>} GaugeWidget */
/** @typedef {{kind: "input", id: string, label?: string, value?: string, max_bytes: number, on_submit?: number}} InputWidget */
/** @typedef {{kind: "list", rows: Row[], on_reorder?: number}} ListWidget */
/** @typedef {Point & {kind: "map", width: number, height: number, on_click?: number, items: MapItem[], lines: MapLine[]}} MapWidget */
/** @typedef {TextWidget | ButtonWidget | GaugeWidget | InputWidget | ListWidget | MapWidget} Widget */
/** @typedef {{title: string, mod: string, slot: number, widgets: Widget[]}} Panel */

/**
 * @typedef {object} Screen
 * @property {"connecting" | "loading" | "playing" | "closed"} phase
 * @property {string} [server]
 * @property {{name?: string, state: "ready" | "following"}} [standby]
 * @property {{received: number, size: number, checking?: boolean}} [progress]
 * @property {number} [corrections]
 * @property {Panel[]} panels
 * @property {{key: string, label: string, slot: number, action: number}[]} keys
 * @property {{key: string, mod: string}[]} polled
 * @property {{name: string, ping: number, me: boolean, speaking?: true, muted?: true}[]} players
 */

/** @typedef {{player: Player, name: string, ping: number, me?: true, room?: Entity, speaking?: true, muted?: true}} Online */

export {};
