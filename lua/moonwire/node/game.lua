--- What the functions of moonwire.h do. They check their arguments, which the node's other entries do not.
local atomically = require "moonwire.node.base.atomically"
local embedder = require "moonwire.sys.embedder"
local options = require "moonwire.shared.options"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local world = require "moonwire.sys.world"

---@class mw.Game
---@field outbox mw.Outbox
---@field running mw.Running
---@field watcher mw.Watcher
---@field registered table<string, true> the game's functions that mods can call
---@field entries mw.Entries the node's
---@field state "new"|"failed"|"server"|"client"
---@field last_token integer of the last request
---@field in_function boolean one of the game's functions is running
---@field numbers table<string, integer> the core's number for each name that was ever registered
---@field number_count integer
local Game = {}
Game.__index = Game

---@param node mw.Node
---@param entries mw.Entries
---@return mw.Game
function Game.new(node, entries)
  return setmetatable({
    outbox = node.outbox,
    running = node.running,
    watcher = node.watcher,
    registered = {},
    entries = entries,
    state = "new",
    last_token = 0,
    in_function = false,
    numbers = {},
    number_count = 0,
  }, Game)
end

--- By the name of the function, without "mw_". Each returns its result, or nil and a text that says what was not found.
---@type table<string, fun(self: mw.Game, ...: any): any, string?>
local calls = {}

---@param self mw.Game
---@param side "server"|"client"|nil nil for either
local function require_role(self, side)
  if self.state == "new" then error("the node has no role yet; call mw_serve or mw_join first", 0) end
  if self.state == "failed" then error("the node could not start; destroy it, and create another", 0) end
  if side and side ~= self.state then text.fail("this only works on a %s", side) end
end

---@param value any
---@param what string
---@return string
local function require_text(value, what) return type(value) == "string" and value or text.fail("%s is NULL", what) end

-- Starting

---@param self mw.Game
---@param role "serve"|"join"
---@param given any the game's options
---@return table info
local function start(self, role, given)
  if self.state == "failed" then require_role(self) end
  if self.state ~= "new" then text.fail("this node is already a %s", self.state) end
  local checked = options.from_library(role, given)
  self.state = "failed"
  local info = self.entries[role](checked)
  self.state = role == "serve" and "server" or "client"
  if self.state == "server" then self.watcher:check() end
  return info
end

function calls.serve(self, given) return start(self, "serve", given) end

function calls.join(self, given) return start(self, "join", given) end

function calls.host(self, public_key) self.entries.host(text.hex(public_key)) end

function calls.stop(self, why)
  require_role(self)
  self.entries.stop(why and text.cut(why, 500))
end

--- Entities' events come before the notices, so that a game which reads an answer has already seen its effects.
function calls.poll(self)
  local events = self.watcher:drain()
  local notices = self.outbox:drain() or {}
  for _, notice in ipairs(notices) do
    notice.fault, notice.finding, notice.trace, notice.shown = nil, nil, nil, nil
  end
  return table.move(notices, 1, #notices, #events + 1, events)
end

-- Messages

for _, kind in ipairs { "request", "hold", "input" } do
  calls[kind] = function(self, name, fields, down)
    require_role(self, "client")
    local phase = self.entries.phase()
    if phase ~= "playing" and phase ~= "closed" then error('wait for the event "ready" first', 0) end
    local _, mod = self.running:declaration("messages", require_text(name, "the message's name"))
    local declared = mod.schema.messages[name:match "[^.]*$"].kind
    if declared ~= kind then text.fail('mw_%s is for %ss, and "%s" is declared as %s', kind, kind, name, declared) end
    if self.outbox:is_full() then error("too many events are waiting; call mw_poll", 0) end
    self.entries.request(self.last_token + 1, name, fields, down)
    self.last_token = self.last_token + 1
    return self.last_token
  end
end

function calls.say(self, line)
  require_role(self, "client")
  self.entries.line(require_text(line, "the line"))
end

-- Entities

---@param self mw.Game
---@param type any
---@return integer id
local function find_table(self, type) return self.running:declaration("tables", require_text(type, "the type")).id end

--- Makes a call that takes an entity's id. A game's function can also read an entity that is just despawning.
---@param fn fun(entity: any, ...): any, string?
---@return function
local function about_entity(fn)
  return function(self, id, ...)
    local readable = id > 0 and (world.entity(id).exists or self.in_function and world.fields(world.entity(id)))
    if not readable then return nil, ("there is no entity #%d here"):format(id) end
    return fn(world.entity(id), ...)
  end
end

function calls.entities(self, type) return world.all(find_table(self, type)) end

function calls.find(self, type, wanted)
  local entity = world.get(find_table(self, type), wanted)
  return entity, not entity and ('no %s has the key "%s"'):format(type, wanted) or nil
end

calls.read = about_entity(function(entity, field)
  if field == "despawn" then error('"despawn" is no field', 0) end
  if field then return entity[field] end
  return world.fields(entity)
end)

calls.bind = about_entity(function(entity, local_id) atomically(sync.bind, entity, local_id) end)

calls.local_id = about_entity(function(entity)
  local number = sync.local_id(entity)
  return number, not number and ("%s is not bound"):format(entity) or nil
end)

function calls.bound(self, type, number)
  local entity = sync.bound(find_table(self, type), number)
  return entity, not entity and ("no %s is bound to %d"):format(type, number) or nil
end

function calls.watch(self, type)
  local is_loaded = self.state == "server" or self.state == "client" and self.entries.phase() == "playing"
  self.watcher:add(require_text(type, "the type"), is_loaded)
end

function calls.players(self)
  local list = roster.players()
  for index, player in ipairs(list) do
    local id, name, _, ping = roster.facts(player)
    list[index] = { player = player, name = name, ping = ping, me = id == self.running.me or nil }
  end
  return list
end

-- The screen

function calls.screen(self)
  require_role(self, "client")
  return self.entries.screen()
end

function calls.act(self, slot, action, first, second)
  require_role(self, "client")
  if self.running.by_slot[slot] and self.entries.action(slot, action, first, second) then return end
  return nil, "the last screen has no such action, or its mod has been reloaded since"
end

-- Between the game and its mods

function calls.register(self, name, present)
  if not require_text(name, "the name"):find "^[%a_][%w_]*$" then text.fail('"%s" cannot name a Lua function', name) end
  if not self.numbers[name] then
    self.numbers[name], self.number_count = self.number_count, self.number_count + 1
  end
  self.registered[name] = present or nil
  return self.numbers[name]
end

function calls.emit(self, name, value)
  require_role(self)
  if require_text(name, "the event's name"):find "^game%." then text.fail('leave the "game." out of "%s"', name) end
  self.running:fire("game." .. name, value)
end

--- Calls one of the game's functions for a mod.
---@param name string
---@param ... any
---@return any result
function Game:call_function(name, ...)
  if not self.registered[name] then text.fail("the game no longer has mw.game.%s", name) end
  local arguments = plain.encode("argument", ...)
  self.in_function = true
  local ok, encoded = embedder.call(self.numbers[name], arguments)
  self.in_function = false
  if encoded == "" then text.fail("mw.game.%s returned a value that was built wrongly", name) end
  local result = plain.decode(encoded)
  if not ok then text.fail("mw.game.%s failed%s", name, type(result) == "string" and ": " .. result or "") end
  return result
end

-- Operating

---@param self mw.Game
---@param words string[]
---@return table
local function operate(self, words)
  require_role(self, "server")
  local answer = self.entries.ctl(words, "the game")
  if not answer.ok then error(answer.text, 0) end
  answer.data.text = answer.text
  return answer.data
end

function calls.reload(self, mod)
  require_role(self, "server")
  operate(self, { "reload", mod and self.running:find(mod).name })
end

function calls.ctl(self, line) return operate(self, text.words(require_text(line, "the command"))) end

---@param name string a key of `calls`
---@param ... any
---@return any ...
function Game:call(name, ...) return calls[name](self, ...) end

return Game
