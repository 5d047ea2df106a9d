---@meta moonwire
--- The `mw` table, for editors and the type checker. docs/reference/api.md is the reference.
local mw = {}

--- A text from the mod's locale files, which each reader is shown in their own language. `mw.t` makes one.
---@class Phrase
---@operator concat(any): Phrase

---@alias Text string|Phrase

---@class Player
---@field id integer
---@field name string
---@field online boolean
---@field ping integer milliseconds
---@field language string? such as "pt-BR". A client knows only its own player's
---@field account string server only
---@field hello {build: string?, data: any, probes: table<string, true|string>}? server only
---@field status fun(self: Player, mod: string?): "loading"|"ready"|"stale"|"broken"|"none"
---@field has_role fun(self: Player, role: string): boolean
---@field tell fun(self: Player, text: Text, style: string?)
---@field kick fun(self: Player, why: Text?)

---@class Entity
---@field id integer
---@field key string|integer|nil
---@field exists boolean
---@field owner Player?
---@field parent Entity?
---@field room Entity?
---@field despawn fun(self: Entity)

---@class EntityType
---@field get fun(self: EntityType, key: string|integer): any
---@field each fun(self: EntityType, equal: table?): fun(): any
---@field count fun(self: EntityType, equal: table?): integer
---@field first fun(self: EntityType, equal: table?): any
---@field top fun(self: EntityType, field: string, length: integer, equal: table?): any[]
---@field bottom fun(self: EntityType, field: string, length: integer, equal: table?): any[]
---@field rank fun(self: EntityType, entity: Entity, field: string): integer?
---@field near fun(self: EntityType, point: {x: number, y: number, z: number?}, radius: number, room: any): any[]
---@field spawn fun(self: EntityType, fields: table?, key: string|integer|nil): any
---@field on fun(self: EntityType, event: "spawn"|"change"|"despawn", fn: fun(entity: any, field: string, old: any)): fun()

---@class Denial
---@field reason string
---@field text Text? a string, once it has come from the server

---@class Row
---@field text Text
---@field detail Text?
---@field note Text?
---@field spans {text: Text, style: string?}[]?
---@field style string?
---@field on_click fun()?

---@class Widget

---@class Vec2
---@field x number
---@field y number

---@class Vec3: Vec2
---@field z number

--- What a `vec2` or `vec3` field reads as, and what `mw.vec` makes. A plain Vec2 or Vec3 will do as the other operand.
---@class Vector: Vec3
---@field z number nil in two dimensions
---@operator add(Vec2): Vector
---@operator sub(Vec2): Vector
---@operator mul(number|Vec2): Vector
---@operator div(number|Vec2): Vector
---@operator unm: Vector
---@field length fun(self: Vector): number
---@field distance fun(self: Vector, to: Vec2): number
---@field dot fun(self: Vector, other: Vec2): number
---@field cross fun(self: Vector, other: Vec2): any a vector; in two dimensions, a number
---@field unit fun(self: Vector): Vector
---@field lerp fun(self: Vector, to: Vec2, fraction: number): Vector

---@class MapItem: Vec2
---@field glyph string?
---@field label Text?
---@field style string?
---@field on_click fun()?

---@class Map
---@field x number? the left edge; 0 by default
---@field y number? the top edge
---@field width number
---@field height number
---@field items MapItem[]?
---@field lines {from: Vec2, to: Vec2, style: string?}[]?
---@field on_click fun(x: number, y: number)?

mw.name, mw.build = "", ""
mw.side = "server" ---@type "server"|"client"
mw.me = nil ---@type Player
mw.none = nil ---@type userdata in a filter, it matches nil
mw.settings = {} ---@type any
mw.log = { info = print, warn = print, error = print }

---@param name string
---@return EntityType
function mw.entity(name) end

--- Those who are online. With an argument, only those in that room, or for nil those in none.
---@param room Entity?
---@return Player[]
function mw.players(room) end

--- Server. Puts an entity with its descendants, or a player, in a room. Nil takes it out.
---@param subject Entity|Player
---@param room Entity?
function mw.place(subject, room) end

---@param subject Entity|Player
---@return any room
function mw.room(subject) end

---@param room Entity
---@return any[] entities
function mw.contents(room) end

---@param id integer
---@return Player?
function mw.player(id) end

--- Finds a player by name or "#id". The server also finds those who are away.
---@param name string
---@return Player?
---@return Player[]? namesakes if the name could mean any of several
function mw.find_player(name) end

---@param x number
---@param y number
---@param z number?
---@return Vector
---@overload fun(point: Vec2): Vector
function mw.vec(x, y, z) end

---@param name string
---@param fn function
function mw.handle(name, fn) end

---@param name string
---@param fn fun(player: Player, ...: any): boolean|Denial|nil
function mw.guard(name, fn) end

--- Whether a client is running the handler of a predicted message.
---@return boolean
function mw.predicting() end

--- Calls `fn`, in which others' stream fields read as the player was drawing them. It cannot change anything.
---@param player Player? with nil, `fn` is simply called
---@param fn fun(): ...
---@return any ...
function mw.rewind(player, fn) end

--- Server, or a predicted handler. This tick's move of the entity is neither smoothed nor rewound across.
---@param entity Entity
function mw.teleport(entity) end

---@param event string
---@param fn function
---@return fun() remove
---@overload fun(event: "mod_unloaded", fn: fun(name: string)): fun()
---@overload fun(event: "listener_failed", fn: fun(mod: string, name: string, ...: any)): fun()
function mw.on(event, fn) end

---@return number
function mw.now() end

---@return number
function mw.realtime() end

---@class mw.Date a date in UTC
---@field year integer
---@field month integer from 1 to 12
---@field day integer
---@field hour integer?
---@field min integer?
---@field sec integer?
---@field wday integer? from `mw.date "*t"`: Sunday is 1
---@field yday integer? from `mw.date "*t"`: 1 January is 1

--- Seconds since 1970, by the server's clock. Given a date, it returns that date's.
---@param date mw.Date?
---@return integer
function mw.utc(date) end

--- Like `os.date`, in UTC.
---@param format string such as "%Y-%m-%d"; "*t" gives a table
---@param utc number|mw.Date? now, by default
---@return string
---@overload fun(format: "*t", utc: number|mw.Date?): mw.Date
function mw.date(format, utc) end

---@param seconds number
---@param fn fun()
---@return fun() cancel
function mw.after(seconds, fn) end

---@param seconds number
---@param fn fun()
---@return fun() cancel
function mw.every(seconds, fn) end

---@param seconds number
function mw.sleep(seconds) end

---@param fn fun()
function mw.task(fn) end

---@param name string
---@param initial table?
---@return any
function mw.keep(name, initial) end

---@generic T
---@param value T
---@return T
function mw.copy(value) end

--- Server, or a predicted handler. Adds to a number field, or to each axis of a vector field, without making a table.
---@param entity Entity
---@param field string
---@param amount number|Vector|{x: number, y: number, z: number?} with `y`, what to add to x
---@param y number?
---@param z number?
function mw.add(entity, field, amount, y, z) end

---@param functions table<string, function>
function mw.export(functions) end

---@param mod string
---@return table<string, function>
function mw.import(mod) end

---@param name string
---@param ... any
function mw.emit(name, ...) end

--- Runs every mod's vetoes of "thismod.name", and returns the first denial.
---@param name string
---@param ... any
---@return Denial?
---@nodiscard
function mw.propose(name, ...) end

---@param proposal string such as "town.build"
---@param fn fun(...: any): Denial?
---@return fun() remove
function mw.veto(proposal, fn) end

--- The functions that an embedding game has registered.
---@type table<string, (fun(...: any): any)?>
mw.game = {}

---@param usage string
---@param options {by: string?, help: Text?}
---@param fn fun(player: Player?, args: table): Text|Denial|nil
function mw.command(usage, options, fn) end

---@param texts table<string, Text>
function mw.wording(texts) end

---@param key string in locale/LANG.lua
---@param values table<string, Text|number|Player>? for its placeholders; `count` also chooses the plural form
---@return Phrase
---@nodiscard
function mw.t(key, values) end

---@param text Text
---@param reader Player|string|nil a player or a language. By default a client's player, or the mod's default language
---@return string
---@nodiscard
function mw.translate(text, reader) end

---@param entity Entity
---@param local_id integer?
function mw.bind(entity, local_id) end

---@param type table an entity type
---@param local_id integer
---@return any
function mw.bound(type, local_id) end

---@param entity Entity
---@return integer
function mw.local_id(entity) end

--- Returns the bytes of one of this build's files, or raises. Only the server can read those under server/.
---@param path string within the mod, such as "assets/items.json"
---@return string
function mw.asset(path) end

mw.json = {}

--- Stands for a null in an array, or for a whole text that is null. A null in an object reads as nil.
---@type userdata
mw.json.null = nil

---@param text string
---@param name string? of the text, for the message
---@return any value nil if the text is bad
---@return string? problem with its line and column
function mw.json.decode(text, name) end

--- Returns JSON with sorted keys. Raises for a value that JSON cannot hold.
---@param value any
---@param options {pretty: boolean?}?
---@return string
function mw.json.encode(value, options) end

--- Returns a copy of a table that is written as `{}`, and not as `[]`, when it is empty.
---@param fields table<string, any>?
---@return table<string, any>
function mw.json.object(fields) end

mw.store = {}

---@param key string|integer
---@return any
function mw.store.get(key) end

---@param key string|integer
---@param value any
function mw.store.set(key, value) end

---@param key string|integer
function mw.store.delete(key) end

---@param prefix string?
---@return fun(): any, any
function mw.store.each(prefix) end

---@param paused boolean?
---@return boolean paused without an argument
function mw.pause(paused) end

---@param speed number?
---@return number speed without an argument
function mw.speed(speed) end

-- The server

---@param reason string
---@param text Text?
---@return Denial
---@nodiscard
function mw.deny(reason, text) end

---@param to Player|Player[]
---@param name string
---@param msg table?
function mw.send(to, name, msg) end

---@param name string
---@param msg table?
function mw.broadcast(name, msg) end

---@param type table an entity type
---@param field string
---@param fn fun(entity: any, player: Player): any
function mw.view(type, field, fn) end

---@param player Player?
function mw.refresh(player) end

---@param name string
---@param key any
---@param seconds number?
---@param value any
function mw.schedule(name, key, seconds, value) end

---@param name string
---@param entity Entity?
---@return Player[]
function mw.held(name, entity) end

---@param entity Entity
---@param players Player[]?
function mw.show(entity, players) end

---@param player Player
---@param entity Entity?
---@param radius number?
function mw.focus(player, entity, radius) end

--- Whether any mod has given the player a focus, as of the last commit.
---@param player Player
---@return boolean
function mw.has_focus(player) end

--- Chooses who hears a player, as far as this mod is concerned. The radius is measured between focuses.
---@param speaker Player
---@param to Player[]|{radius: number}|"room"|"everyone"|nil
function mw.voice(speaker, to) end

--- Stops anybody hearing a player, whatever routes any mod has set, or lifts this mod's silence.
---@param player Player
---@param is_silenced boolean
function mw.silence(player, is_silenced) end

---@param type table an entity type, or mw.settings
---@param version integer
---@param fn fun(old: table, new: table)
function mw.migrate(type, version, fn) end

---@param name string?
---@return Denial?
function mw.save(name) end

---@param name string
---@return Denial?
function mw.restore(name) end

---@return {name: string, at: integer}[]
function mw.saves() end

---@param fn fun(player: Player, data: any): Denial?
function mw.admit(fn) end

---@class FetchRequest
---@field url string
---@field method string? by default "POST" if there is a body, and otherwise "GET"
---@field headers table<string, string>?
---@field body string?

---@class FetchResponse
---@field status integer
---@field headers table<string, string> by their names in lower case
---@field body string

--- On the server, in a task. Makes a web request after the commit, to a host that the operator has listed for this mod.
---@param request FetchRequest
---@return FetchResponse? response whatever its status
---@return Denial? denial
function mw.fetch(request) end

--- On the server. A lone one is a fleet of one. `get`, `set`, `update` and `servers` wait, so they need a task.
mw.fleet = {}

---@return string name this server's
function mw.fleet.name() end

---@return {name: string, title: string, players: integer, max_players: integer}[]? servers
---@return Denial? denial
function mw.fleet.servers() end

---@param topic string
---@param value any
---@return true? sent
---@return Denial? denial
function mw.fleet.publish(topic, value) end

---@param topic string
---@param fn fun(value: any, server: string)
---@return fun() unsubscribe
function mw.fleet.subscribe(topic, fn) end

---@param key string
---@return {value: any, revision: integer}? entry
---@return Denial? denial
function mw.fleet.get(key) end

---@param key string
---@param value any nil deletes
---@param revision integer? only if the key still has this one
---@return integer? revision
---@return Denial? denial
function mw.fleet.set(key, value, revision) end

---@param key string
---@param fn fun(old: any): any may run several times, and may return a denial
---@return {value: any}? entry
---@return Denial? denial
function mw.fleet.update(key, fn) end

---@param player Player
---@param server string
---@param data any
function mw.fleet.move(player, server, data) end

---@param fn fun(player: Player, data: any, from: string)
function mw.fleet.on_arrive(fn) end

---@param fn fun(player: Player, data: any, denial: {reason: string, text: string})
function mw.fleet.on_stay(fn) end

-- The client

---@param data any
function mw.hello(data) end

mw.peer = {}

---@param name string
---@param value any
---@param to Player|Player[]|nil
function mw.peer.send(name, value, to) end

---@param name string
---@param fn fun(from: Player, value: any)
function mw.peer.on(name, fn) end

---@param fn fun(player: Player)
---@return fun() remove
function mw.peer.on_ready(fn) end

---@param name string
---@param msg table?
---@param down boolean
function mw.hold(name, msg, down) end

---@param entity Entity
---@param field string
---@return any
function mw.smooth(entity, field) end

---@param entity Entity
---@return number?
function mw.sampled(entity) end

--- How often the server has shown this client's predictions to be wrong.
---@return integer
function mw.corrections() end

function mw.resync() end

--- The players who are speaking now. On a client those are the ones that it hears, and `mw.me` while it is sending.
---@return Player[]
function mw.speakers() end

---@param fn fun(player: Player, is_speaking: boolean)
---@return fun() remove
function mw.on_speaking(fn) end

--- How loudly this client plays a player's voice. It cannot undo the player's own mute.
---@param player Player
---@param gain number? from 0 to 4; nil for 1
function mw.voice_gain(player, gain) end

--- How far away a speaker is, from 0 to 1 of the radius within which they are heard; nil unless they are speaking.
---@param player Player
---@return number?
function mw.voice_distance(player) end

---@param name string
---@param msg table?
---@return any reply
---@return Denial? denial
function mw.ask(name, msg) end

---@param name string
---@param msg table?
function mw.post(name, msg) end

---@param name string
---@param fn fun(): boolean?, string?
function mw.probe(name, fn) end

mw.ui = {}

---@param title Text
---@param fn fun(): Widget|Widget[]|nil
function mw.ui.panel(title, fn) end

---@param rows Row[]
---@param options {on_reorder: fun(from: integer, to: integer)?}?
---@return Widget
function mw.ui.list(rows, options) end

---@param text Text?
---@param style string?
---@return Widget
function mw.ui.text(text, style) end

---@param key string
---@param label Text
---@param fn fun()
function mw.ui.key(key, label, fn) end

---@param text Text?
---@param style string?
function mw.ui.toast(text, style) end

---@param text Text?
---@param style string?
function mw.ui.chat(text, style) end

---@param gauge {label: Text?, value: number, min: number?, max: number?, text: Text?, style: string?}
---@return Widget
function mw.ui.gauge(gauge) end

---@param field {label: Text?, value: Text|number?, on_submit: fun(text: string), max_bytes: integer?, id: string?}
---@return Widget
function mw.ui.input(field) end

---@param button {text: Text, on_click: fun()?, style: string?}
---@return Widget
function mw.ui.button(button) end

---@param key string|"up"|"down"|"left"|"right"|"space" one character, or one of these names
---@return boolean
function mw.ui.down(key) end

---@return {x: number, y: number, pressed: boolean, panel: string}? pointer nil unless it is on a map of this mod
function mw.ui.pointer() end

---@param map Map
---@return Widget
function mw.ui.map(map) end

return mw
