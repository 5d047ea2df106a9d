--- What the functions of moonwire.h do. They check their arguments, which the node's other entries do not.
local Reconnector = require "moonwire.node.client.reconnect"
local atomically = require "moonwire.node.base.atomically"
local crypto = require "moonwire.crypto"
local embedder = require "moonwire.sys.embedder"
local options = require "moonwire.shared.options"
local plain = require "moonwire.sys.plain"
local rooms = require "moonwire.sys.rooms"
local roster = require "moonwire.sys.roster"
local rpc = require "moonwire.sys.rpc"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

---@class mw.Game
---@field outbox mw.Outbox
---@field running mw.Running
---@field watcher mw.EntityWatcher
---@field registered table<string, true> the game's functions that mods can call
---@field entries mw.Entries the node's
---@field node mw.Node
---@field voice mw.ClientVoice? on a client
---@field reconnector mw.Reconnector? on a client that was asked to reconnect by itself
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
    node = node,
    state = "new",
    last_token = 0,
    in_function = false,
    numbers = {},
    number_count = 0,
  }, Game)
end

--- By the name of the function, without "mw_". Each returns its result, or nil and a text that says what was not found.
---@type table<string, fun(game: mw.Game, ...: any): any, string?>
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
---@param checked table the node's options
---@return table info
local function start(self, role, checked)
  if self.state == "failed" then require_role(self) end
  if self.state ~= "new" then text.fail("this node is already a %s", self.state) end
  self.state = "failed"
  local info = self.entries[role](checked)
  self.state = role == "serve" and "server" or "client"
  if self.state == "server" then self.watcher:check() end
  self.voice = self.state == "client" and (self.node.role.parts --[[@as mw.Client]]).voice or nil
  return info
end

function calls.serve(game, given) return start(game, "serve", options.from_library("serve", given)) end

function calls.join(game, given)
  local checked = options.from_library("join", given)
  if not checked.reconnect then return start(game, "join", checked) end
  checked.secret, checked.moves = checked.secret or crypto.random(), true
  local info = start(game, "join", checked)
  game.reconnector = Reconnector.new(game.node.role.parts --[[@as mw.Client]])
  return info
end

function calls.host(game, public_key) game.entries.host(text.hex(public_key)) end

function calls.stop(game, why)
  require_role(game)
  if game.reconnector then game.reconnector:cancel() end
  game.entries.stop(why and text.cut(why, 500))
end

--- Entities' events come before the notices, so that a game which reads an answer has already seen its effects.
function calls.poll(game)
  local events = game.watcher:drain()
  local notices = game.outbox:drain() or {}
  for _, notice in ipairs(notices) do
    notice.fault, notice.finding, notice.trace, notice.shown = nil, nil, nil, nil
  end
  return table.move(notices, 1, #notices, #events + 1, events)
end

-- Reconnecting. core/api/reconnect.c calls these, of the core that the game sees and of the candidate for its place.

function calls.reconnect_order(game, news)
  local order = assert(game.reconnector):step(news)
  order.registered, order.numbers = order.start and game.registered, order.start and game.numbers
  return order
end

function calls.start_candidate(game, order)
  game.registered, game.numbers = order.registered, order.numbers
  start(game, "join", order.start)
end

function calls.candidate_news(game) return Reconnector.read_news(game.outbox) end

--- Returns what the game has set up, for the candidate. The next poll is this core's last.
function calls.retire(game)
  local legacy = { registered = game.registered, numbers = game.numbers, number_count = game.number_count }
  legacy.last_token, legacy.watched, legacy.mutes = game.last_token, game.watcher:withdraw(), game.entries.mutes()
  return legacy
end

function calls.promote(game, legacy)
  game.registered, game.numbers, game.number_count = legacy.registered, legacy.numbers, legacy.number_count
  game.last_token = legacy.last_token
  game.entries.inherit_mutes(legacy.mutes)
  for _, name in ipairs(legacy.watched) do
    game.watcher:add(name, false)
  end
  game.reconnector = Reconnector.new(game.node.role.parts --[[@as mw.Client]])
end

-- Messages

--- Finds a message that the game wants to send.
---@param self mw.Game
---@param name any
---@return mw.Message declared
---@return integer id
local function find_message(self, name)
  require_role(self, "client")
  local phase = self.entries.phase()
  if phase ~= "playing" and phase ~= "closed" then error('wait for the event "ready" first', 0) end
  local id, mod = self.running:declaration("messages", require_text(name, "the message's name"))
  return mod.schema.messages[name:match "[^.]*$"], id
end

for _, kind in ipairs { "request", "hold", "input" } do
  calls[kind] = function(game, name, fields, down)
    local declared = find_message(game, name).kind
    if declared ~= kind then text.fail('mw_%s is for %ss, and "%s" is declared as %s', kind, kind, name, declared) end
    if game.outbox:is_full() then error("too many events are waiting; call mw_poll", 0) end
    game.entries.request(game.last_token + 1, name, fields, down)
    game.last_token = game.last_token + 1
    return game.last_token
  end
end

function calls.inputs_due(game, name)
  local declared, id = find_message(game, name)
  if declared.kind ~= "input" or not declared.predicted then text.fail('"%s" is no predicted input', name) end
  return rpc.inputs_due(id)
end

function calls.say(game, line)
  require_role(game, "client")
  game.entries.line(require_text(line, "the line"))
end

-- Entities. core/api/entities.c reads them itself; it calls the first two of these for a name that it cannot find.

function calls.table_id(game, type) return game.running:declaration("tables", require_text(type, "the type")).id end

--- Raises the error that a mod would get, which suggests a similar name.
function calls.no_such_field(_, entity, field)
  if entity[field] then text.fail('"%s" is no field', field) end
end

--- A game's function can also bind an entity that is just despawning, and is then told why that fails.
function calls.bind(game, id, local_id)
  local is_here = id > 0 and (world.entity(id).exists or game.in_function and world.fields(world.entity(id)))
  if not is_here then return nil, ("there is no entity #%d here"):format(id) end
  atomically(sync.bind, world.entity(id), local_id)
end

function calls.watch(game, type)
  local is_loaded = game.state == "server" or game.state == "client" and game.entries.phase() == "playing"
  game.watcher:add(require_text(type, "the type"), is_loaded)
end

function calls.unwatch(game, type) game.watcher:remove(require_text(type, "the type")) end

function calls.players(game)
  local list = roster.players()
  for index, player in ipairs(list) do
    local id, name, _, ping = roster.facts(player)
    list[index] = { player = player, name = name, ping = ping, me = id == game.running.me or nil }
    list[index].room = rooms.room_of(player)
    if game.voice then
      list[index].speaking, list[index].muted = game.voice.speaking[id], game.voice:is_muted(id) or nil
    end
  end
  return list
end

function calls.mute(game, id, is_muted)
  require_role(game, "client")
  if not roster.player(id) then return nil, ("there is no player #%d here"):format(id) end
  local problem = game.voice:mute(id, is_muted)
  if problem then error(problem, 0) end
end

-- The screen

function calls.screen(game)
  require_role(game, "client")
  return game.entries.screen()
end

function calls.act(game, slot, action, first, second)
  require_role(game, "client")
  if game.running.by_slot[slot] and game.entries.action(slot, action, first, second) then return end
  return nil, "the last screen has no such action, or its mod has been reloaded since"
end

function calls.submit(game, slot, action, line) return calls.act(game, slot, action, require_text(line, "the text")) end

function calls.key(game, key, is_down)
  require_role(game, "client")
  game.entries.key(key, is_down)
end

function calls.pointer(game, slot, panel, x, y, pressed)
  require_role(game, "client")
  game.entries.pointer(slot, panel, x, y, pressed)
end

-- Between the game and its mods

function calls.register(game, name, present)
  if not require_text(name, "the name"):find "^[%a_][%w_]*$" then text.fail('"%s" cannot name a Lua function', name) end
  if not game.numbers[name] then
    game.numbers[name], game.number_count = game.number_count, game.number_count + 1
  end
  game.registered[name] = present or nil
  return game.numbers[name]
end

function calls.emit(game, name, value)
  require_role(game)
  if require_text(name, "the event's name"):find "^game%." then text.fail('leave the "game." out of "%s"', name) end
  local migration = game.state == "server" and (game.node.role.parts --[[@as mw.Server]]).migration
  if migration and not migration:is_hosting() then error("the game is not running here just now", 0) end
  game.running:fire("game." .. name, value)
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

function calls.reload(game, mod)
  require_role(game, "server")
  operate(game, { "reload", mod and game.running:find(mod).name })
end

function calls.ctl(game, line)
  require_role(game, "server")
  return operate(game, game.entries.split_ctl(require_text(line, "the command")))
end

---@param name string a key of `calls`, or of those that only a browser has
---@param ... any
---@return any ...
function Game:call(name, ...) return (calls[name] or require("moonwire.node.browser")[name])(self, ...) end

return Game
