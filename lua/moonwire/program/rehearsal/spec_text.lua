--- Writes a scene as a spec for the harness. The scene is cut into *items*, such as one step, one wait or one field's
--- value, and any selection of them can be written. A player or an entity is declared when an item first needs it.
local Aliases = require "moonwire.program.rehearsal.aliases"
local core = require "moonwire.core"
local lua_text = require "moonwire.shared.lua_text"
local text = require "moonwire.text"

--- A Lua function has at most 200 locals.
local MAX_LOCALS = 150

---@class mw.SpecItem
---@field option string? such as "ids" or "utc": the spec's server is like the real one in that
---@field online integer? a player who is there from the start
---@field fact mw.SceneFact?
---@field is_blanked boolean? the texts in the fact's value are written as x's
---@field tolerated string? the place of another mod's error, which is not to fail the spec
---@field step mw.SceneStep?
---@field wait_before mw.SceneStep|"end"|nil

---@class mw.SpecText
---@field scene mw.Scene
---@field wanted mw.ErrorIdentity
---@field errors mw.ReplayedError[] all that the scene raises
---@field seed integer
local SpecText = {}
SpecText.__index = SpecText

---@param scene mw.Scene
---@param wanted mw.ErrorIdentity
---@param errors mw.ReplayedError[]
---@return mw.SpecText
function SpecText.new(scene, wanted, errors)
  return setmetatable({ scene = scene, wanted = wanted, errors = errors, seed = 1 }, SpecText)
end

--- Copies a value, with x's for the letters and digits of its texts. Keys stay as they are.
---@param value any
---@return any blanked
---@return boolean has_text
local function blank(value)
  if type(value) == "string" then return value:gsub("[%w\x80-\xFF]", "x"), value ~= "" end
  if type(value) ~= "table" or getmetatable(value) then return value, false end
  local blanked, has_text = {}, false
  for key, part in pairs(value) do
    local own, is_text = blank(part)
    blanked[key], has_text = own, has_text or is_text
  end
  return blanked, has_text
end

--- Whether an item sets up a stored or kept value that has text.
---@param item mw.SpecItem
---@return boolean
function SpecText.has_private_text(item)
  local fact = item.fact
  return fact ~= nil and (fact.kind == "store" or fact.kind == "kept") and select(2, blank(fact[fact.n]))
end

---@param with_state boolean if not, the spec starts from a new world
---@return mw.SpecItem[]
function SpecText:list_items(with_state)
  local scene, items = self.scene, {}
  for _, option in ipairs { "all_mods", "ids", "roles", "languages", "now", "utc", "tick" } do
    items[#items + 1] = { option = option }
  end
  for _, other in ipairs(self.errors) do
    local is_others = other.parsed.file and other.mod ~= self.wanted.mods[1]
    items[#items + 1] = is_others and { tolerated = ("%s:%d:"):format(other.parsed.file, other.parsed.line) } or nil
  end
  for _, id in ipairs(text.sorted_keys(scene.players)) do
    items[#items + 1] = scene.players[id].greeting and { online = id }
  end
  for _, fact in ipairs(with_state and scene.facts or {}) do
    items[#items + 1] = { fact = fact }
  end
  for _, step in ipairs(scene.steps) do
    items[#items + 1], items[#items + 2] = { wait_before = step }, { step = step }
  end
  items[#items + 1] = { wait_before = "end" }
  return items
end

---@class mw.SpecWriter one writing of a spec
---@field scene mw.Scene
---@field aliases mw.Aliases
---@field options table<string, true>
---@field lines string[]
---@field clients table<integer, string> the variable of each player who has been declared
---@field is_online table<integer, boolean>
---@field views table<integer, string> the variable of each entity
---@field spawned table<integer, true> the entities that are spawned if the new world lacks them
---@field counts table<string|true, integer> of the variables, by their stem and in all
---@field at_s number the scene's time that the spec has reached
---@field last_sender integer? of a message that may still be on its way
local Writer = {}
Writer.__index = Writer

---@param format string
---@param ... any
function Writer:line(format, ...) self.lines[#self.lines + 1] = "  " .. format:format(...) end

---@param name string
---@param code string
function Writer:declare(name, code)
  self.counts[true] = (self.counts[true] or 0) + 1
  self:line("%s%s = %s", self.counts[true] <= MAX_LOCALS and "local " or "", name, code)
end

---@param id integer
---@param greeting {language: string?, scripts: boolean?}
function Writer:join(id, greeting)
  local name, options = self.aliases:name_of(id), { id = self.options.ids and id }
  options.language = self.options.languages and greeting.language or nil
  if greeting.scripts == false then options.scripts = false end
  local call = next(options) and ('server:join("%s", %s)'):format(name, lua_text.value(options))
    or ('server:join "%s"'):format(name)
  self.is_online[id] = true
  if self.clients[id] then return self:line("%s = %s", self.clients[id], call) end
  self.clients[id] = name:lower()
  self:declare(self.clients[id], call)
  for _, role in ipairs(self.options.roles and self.scene.players[id].roles or {}) do
    self:line('server:ctl "grant %s %s"', name, role)
  end
end

--- Returns the variable of a player's client. One who is not there at the start joins, and leaves again.
---@param id integer
---@return string
function Writer:client(id)
  if self.clients[id] or not self.scene.players[id] then return self.clients[id] or "nil" end
  local greeting = self.scene.players[id].greeting
  self:join(id, greeting or {})
  if not greeting then self:step { kind = "leave", player = id, at_s = 0 } end
  return self.clients[id]
end

--- Returns the variable of an entity: the one with its key, or else the one at its place among those of its type.
---@param id integer
---@return string
function Writer:entity(id)
  local entity = self.scene.entities[id]
  if self.views[id] or not entity then return self.views[id] or "nil" end
  local type, key = ('"%s.%s"'):format(entity.mod, entity.type), entity.key ~= nil and self:value(entity.key)
  local back = entity.count - entity.place
  local place = entity.is_opening and entity.place
    or ("server:count(%s)%s"):format(type, back > 0 and " - " .. back or "")
  local code = key and ("server:entity(%s, %s)"):format(type, key) or ("server:entities(%s)[%s]"):format(type, place)
  if self.spawned[id] then
    local spawn = ('mw.entity("%s"):spawn({}%s)'):format(entity.type, key and ", ..." or "")
    code = ("%s\n    or server:run(\"%s\", '%s'%s)"):format(code, entity.mod, spawn, key and ", " .. key or "")
  end
  local stem = entity.type:lower() .. "_"
  self.counts[stem] = (self.counts[stem] or 0) + 1
  self.views[id] = stem .. self.counts[stem]
  self:declare(self.views[id], code)
  return self.views[id]
end

---@param value any
---@return string
function Writer:value(value)
  return lua_text.value(value, function(part)
    local kind, id = core.identify(part)
    if kind then
      return kind == "player" and self:client(id --[[@as integer]]) .. ":me()" or self:entity(id --[[@as integer]])
    end
    if type(part) == "string" then
      return self.aliases:write(part, function(player) return self:client(player) end)
    end
    if getmetatable(part) ~= "vector" then return nil end
    local z = rawget(part, "z") and ", " .. lua_text.number(part.z) or ""
    return ("test.vec(%s, %s%s)"):format(lua_text.number(part.x), lua_text.number(part.y), z)
  end)
end

--- The code that a mod runs for each kind of fact. It gets the fact's values as its arguments.
local FACT_CODE = {
  store = "mw.store.set(...)",
  schedule = "mw.schedule(...)",
  room = "mw.place(...)",
  setting = "local name, value = ...; mw.settings[name] = value",
  kept = "local name, key, value = ...; mw.keep(name)[key] = value",
}

---@param fact mw.SceneFact
---@param is_blanked boolean?
function Writer:fact(fact, is_blanked)
  local values = {}
  for index = 1, fact.n do
    local value = is_blanked and index == fact.n and blank(fact[index]) or fact[index]
    values[index] = fact.kind == "field" and index == 2 and value or self:value(value)
  end
  if fact.kind == "entity" then return end
  if fact.kind ~= "field" then
    return self:line('server:run("%s", "%s", %s)', fact.mod, FACT_CODE[fact.kind], table.concat(values, ", "))
  end
  self:line("%s%s = %s", values[1], (lua_text.is_name(fact[2]) and ".%s" or '["%s"]'):format(fact[2]), values[3])
end

---@param seconds number
function Writer:advance(seconds)
  self:line("server:advance(%s)", ("%.3f"):format(seconds):gsub("%.?0+$", ""))
  self.last_sender = nil
end

--- Two players' messages keep their order only if the first has arrived before the second is sent.
---@param step mw.SceneStep
function Writer:step(step)
  local kind, id = step.kind, step.player
  if self.last_sender and (self.last_sender ~= id or kind ~= "request" and kind ~= "input") then self:advance(0.07) end
  if kind == "ctl" then return self:line("server:ctl %s", self:value(step[1])) end
  if kind == "join" then return self:join(id, step[1]) end
  if not self.clients[id] then self:join(id, self.scene.players[id].greeting or {}) end
  local client, is_online = self.clients[id], self.is_online[id]
  if kind == "role" then
    return self:line('server:ctl "%s %s %s"', step[2] and "grant" or "revoke", self.aliases:name_of(id), step[1])
  end
  if kind == "leave" then
    self.is_online[id] = false
    return is_online and self:line("%s:leave()", client)
  end
  if not is_online then self:join(id, {}) end
  if kind == "line" then return self:line("%s:say(%s)", client, self:value(step[1])) end
  if kind == "hold" then return self:line('%s:hold("%s", %s, %s)', client, step[1], self:value(step[2]), step[3]) end
  self:line('%s:post("%s", %s)', client, step[1], self:value(step[2]))
  self.last_sender = id
end

---@param item mw.SpecItem
function Writer:item(item)
  local step = item.step or item.wait_before
  local at_s = step == "end" and self.scene.seconds or step and step.at_s
  if item.online then self:client(item.online) end
  if item.tolerated then self:line("server:expect_error %s", lua_text.string(item.tolerated)) end
  if item.fact then self:fact(item.fact, item.is_blanked) end
  if item.wait_before and at_s > self.at_s then self:advance(at_s - self.at_s) end
  if item.step then self:step(item.step) end
  self.at_s = at_s or self.at_s
end

---@param self mw.SpecText
---@param options table<string, true>
---@return string
local function server_options(self, options)
  local scene = self.scene
  return lua_text.value {
    mods = options.all_mods and scene.all_mods or text.sorted_keys(text.word_set(table.concat(self.wanted.mods, " "))),
    now = options.now and scene.now_s,
    utc = options.utc and scene.utc_s,
    tick = options.tick and scene.tick_hz,
    seed = self.seed > 1 and self.seed or nil,
  }
end

---@param items mw.SpecItem[]
---@return string
function SpecText:write(items)
  local writer = { scene = self.scene, aliases = Aliases.new(self.scene), options = {}, lines = {}, at_s = 0 }
  writer.clients, writer.is_online, writer.views, writer.spawned, writer.counts = {}, {}, {}, {}, {}
  setmetatable(writer, Writer)
  local checked = "" -- the mod whose errors the spec asks for, if not all
  for _, item in ipairs(items) do
    if item.tolerated then checked = lua_text.string(self.wanted.mods[1]) end
    if item.option then writer.options[item.option] = true end
    if item.fact and item.fact.kind == "entity" then writer.spawned[select(2, core.identify(item.fact[1]))] = true end
  end
  writer:line("local server = test.server %s", server_options(self, writer.options))
  for _, item in ipairs(items) do
    writer:item(item)
  end
  writer:advance(1)
  writer:line("assert.same({}, server:errors(%s))", checked)
  local place = self.wanted.file and ("%s:%d"):format(self.wanted.file, self.wanted.line) or self.wanted.mods[1]
  local title = lua_text.string(("does not raise the error that %s once did"):format(place))
  return ('local test = require "moonwire.test"\n\nit(%s, function()\n%s\nend)'):format(
    title,
    table.concat(writer.lines, "\n")
  )
end

return SpecText
