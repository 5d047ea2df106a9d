/** The shapes of what a client gives. docs/reference/library.md says what each key means. */

/** @import { Entity, Player } from "./values.js" */

/**
 * What `moonwire types --typescript` writes for a game.
 * @typedef {object} Schema
 * @property {Record<string, object>} entities
 * @property {Record<string, {fields: object, reply: unknown}>} requests
 * @property {Record<string, object>} holds
 * @property {Record<string, object>} inputs
 */

/**
 * For a game whose schema is not given.
 * @typedef {object} AnySchema
 * @property {Record<string, Record<string, any>>} entities
 * @property {Record<string, {fields: Record<string, unknown>, reply: any}>} requests
 * @property {Record<string, Record<string, unknown>>} holds
 * @property {Record<string, Record<string, unknown>>} inputs
 */

/** @typedef {{reason: string, text: string}} Denial */
/** @typedef {{text: string, style?: string}} Line */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {{entity: Entity, of: string, key?: string | number, fields: Record<string, any>}} Sighting */

/**
 * The events, by their types. Those of the library's that a client can have are here, except `move`, `stay` and
 * `answer`, which this client deals with itself.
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
 * @property {Sighting} spawn
 * @property {Sighting & {changed: string[]}} change
 * @property {{entity: Entity, of: string}} despawn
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
