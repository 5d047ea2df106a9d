--- Describes a replay as plain data, from which the program writes a spec: the state that it starts from, and its
--- steps. Only the failing mod and its dependencies are described.
local db = require "moonwire.sys.db"
local names = require "moonwire.shared.names"
local plain = require "moonwire.sys.plain"
local rooms = require "moonwire.sys.rooms"
local roster = require "moonwire.sys.roster"
local rows = require "moonwire.node.store.rows"
local seats = require "moonwire.sys.seats"
local store_key = require "moonwire.sandbox.store_key"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"
local words = require "moonwire.node.server.ctl.commands.words"
local world = require "moonwire.sys.world"

--- Of each entity type, store, kept table and list of schedules, a scene has at most this many.
local MAX_ITEMS = 500

local MAX_NAMES_LOOKED_UP = 20000

---@class mw.SceneEntity
---@field mod string
---@field type string
---@field key string|integer|nil
---@field place integer among those of its type, when it was first met
---@field count integer of its type, at that time
---@field is_opening boolean it was there at the start

---@class mw.ScenePlayer
---@field name string
---@field account string
---@field roles string[] at the start
---@field greeting {language: string?, scripts: boolean}? if they are online at the start

--- After its kind and its mod, a fact has: "field" an entity, a name and a value; "setting" a name and a value; "store"
--- a key and a value; "kept" a name, a key and a value; "schedule" the arguments of mw.schedule; "room" a subject and
--- its room; "entity" only that.
---@alias mw.SceneFact {kind: string, mod: string, n: integer, [integer]: any}

--- After its kind and its player, a step has: a message its name, its fields and whether it is pressed; "join" a
--- greeting; "line" that; "role" a role and whether it is held; "ctl" its words.
---@alias mw.SceneStep {kind: string, player: integer, at_s: number, [integer]: any}

---@class mw.Scene
---@field all_mods string[]
---@field code table<string, table<string, string>> the files of each mod's build
---@field players table<integer, mw.ScenePlayer> by id
---@field other_names string[] of players who take no part, but whom some text names
---@field entities table<integer, mw.SceneEntity> by id
---@field facts mw.SceneFact[]
---@field steps mw.SceneStep[]
---@field seconds number from the start to the error
---@field now_s number game time at the start
---@field utc_s integer
---@field tick_hz integer

---@class mw.SceneWriter
---@field server mw.Server
---@field scene mw.Scene
---@field first_tick integer
---@field seen_words table<string|integer, any> as a list and as a set
local Scene = {}
Scene.__index = Scene

---@param self mw.SceneWriter
---@param id integer
local function meet_player(self, id)
  local account = not self.scene.players[id] and self.server.accounts:with_id(id)
  if not account then return end
  self.scene.players[id] = { name = account.name, account = account.key, roles = text.sorted_keys(account.roles) }
end

---@param self mw.SceneWriter
---@param entity any
local function meet_entity(self, entity)
  if self.scene.entities[entity.id] or not entity.exists then return end
  for _, mod in ipairs(self.server.running.list) do
    for name in pairs(mod.schema.entities) do
      local all = world.all(mod.layout.tables[name].id)
      for place, other in ipairs(all) do
        if other == entity then
          local described = { mod = mod.name, type = name, key = entity.key, place = place, count = #all }
          self.scene.entities[entity.id] = described
          return
        end
      end
    end
  end
end

--- Describes the players and entities in a value, and notes the words of its texts.
---@param self mw.SceneWriter
---@param value any
local function meet(self, value)
  local kind, seen = plain.type(value), self.seen_words
  if kind == "player" then meet_player(self, (roster.facts(value))) end
  if kind == "entity" then meet_entity(self, value) end
  for word in (kind == "string" and value or ""):gmatch "[%w_\x80-\xFF]+" do
    if not seen[word] and #seen < MAX_NAMES_LOOKED_UP then
      seen[word], seen[#seen + 1] = true, word
    end
  end
  for key, part in pairs(type(value) == "table" and value or {}) do
    meet(self, key)
    meet(self, part)
  end
end

---@param self mw.SceneWriter
---@param kind string
---@param mod string
---@param ... any
local function add_fact(self, kind, mod, ...)
  local fact = { kind = kind, mod = mod, n = select("#", ...), plain.decode(plain.encode("a fact", ...)) }
  table.insert(self.scene.facts, fact)
end

--- Calls a function for each field of a row that is not at its default.
---@param layout mw.TableLayout
---@param row any
---@param fn fun(name: string, value: any)
local function each_assigned(layout, row, fn)
  for _, field in ipairs(layout.fields) do
    if not (field.hidden or field.viewer or field.secret or field.name:find "^%$") then
      local value = row[field.name]
      if words.show(value) ~= words.show(world.default(layout.id, field.name)) then fn(field.name, value) end
    end
  end
end

---@param self mw.SceneWriter
---@param mod mw.Generation
local function add_world(self, mod)
  for _, name in ipairs(text.sorted_keys(mod.schema.entities)) do
    local layout = mod.layout.tables[name]
    local count = world.count(layout.id)
    for place, entity in ipairs(world.select(layout.id, nil, MAX_ITEMS)) do
      self.scene.entities[entity.id] =
        { mod = mod.name, type = name, key = entity.key, place = place, count = count, is_opening = true }
      add_fact(self, "entity", mod.name, entity)
      each_assigned(layout, entity, function(...) add_fact(self, "field", mod.name, entity, ...) end)
      if rooms.room_of(entity) then add_fact(self, "room", mod.name, entity, rooms.room_of(entity)) end
    end
  end
  local settings = self.server.running:settings(mod.name)
  each_assigned(mod.layout.tables[rows.SETTINGS], settings, function(...) add_fact(self, "setting", mod.name, ...) end)
end

---@param self mw.SceneWriter
---@param mod mw.Generation
local function add_data(self, mod)
  local first = " WHERE save = '' AND mod = ? ORDER BY rowid DESC LIMIT ?"
  for _, row in ipairs(db.read("SELECT key, value FROM store" .. first, mod.name, MAX_ITEMS)) do
    add_fact(self, "store", mod.name, store_key.decode(row[1]), plain.decode(row[2]))
  end
  for _, row in ipairs(db.read("SELECT name, key, due, value FROM schedules" .. first, mod.name, MAX_ITEMS)) do
    local seconds = math.max(0, row[3] - time.now())
    add_fact(self, "schedule", mod.name, row[1], plain.decode(row[2]), seconds, (plain.decode(row[4])))
  end
  for _, item in ipairs(vms.call(mod.slot, "kept_items", MAX_ITEMS)) do
    add_fact(self, "kept", mod.name, plain.decode(item))
  end
end

---@param running mw.Running
---@param name string
---@param needed table<string, true>
local function add_with_dependencies(running, name, needed)
  if needed[name] or not running.by_name[name] then return end
  needed[name] = true
  for _, other in ipairs(running.by_name[name].uses) do
    add_with_dependencies(running, other, needed)
  end
end

--- Describes the state of a replay that has just started.
---@param server mw.Server
---@param wanted mw.ErrorIdentity
---@return mw.SceneWriter
function Scene.new(server, wanted)
  local scene = { players = {}, entities = {}, facts = {}, steps = {}, code = {}, now_s = time.now() }
  scene.utc_s, scene.tick_hz = server.calendar:seconds(), server.running.tick_hz
  local self = setmetatable({ server = server, scene = scene, first_tick = seats.ticks(), seen_words = {} }, Scene)
  local needed = {}
  for _, name in ipairs(wanted.mods) do
    add_with_dependencies(server.running, name, needed)
  end
  scene.all_mods = text.sorted_keys(server.running.by_name)
  for _, mod in ipairs(server.running.list) do
    scene.code[mod.name] = mod.snapshot.files
    if needed[mod.name] then add_world(self, mod) end
    if needed[mod.name] then add_data(self, mod) end
  end
  for _, session in ipairs(server.sessions:all()) do
    local player = roster.player(session.account.id)
    meet(self, player)
    scene.players[session.account.id].greeting = { language = session.language, scripts = session.scripts }
    if rooms.room_of(player) then add_fact(self, "room", wanted.mods[1], player, rooms.room_of(player)) end
  end
  meet(self, scene.facts)
  return self
end

--- Adds a step that is about to be played.
---@param kind string
---@param player integer 0 for an operator
---@param ... any
function Scene:add(kind, player, ...)
  local step = { kind = kind, player = player, at_s = (seats.ticks() - self.first_tick) / self.scene.tick_hz, ... }
  meet_player(self, player)
  meet(self, step)
  table.insert(self.scene.steps, step)
end

---@return mw.Scene
function Scene:finish()
  local scene = self.scene
  scene.seconds, scene.other_names = (seats.ticks() - self.first_tick) / scene.tick_hz, {}
  for _, word in ipairs(self.seen_words) do
    local is_name = not names.problem(word) and self.server.accounts:find_by_name(word)[1]
    if is_name then table.insert(scene.other_names, word) end
  end
  return scene
end

return Scene
