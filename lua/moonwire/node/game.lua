--- What moonwire.h's functions do. Each checks what the game gave it, which the node's other entries need not.
local embedder = require "moonwire.sys.embedder"
local inspect = require "moonwire.node.inspect"
local options = require "moonwire.shared.options"
local outbox = require "moonwire.node.outbox"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local watching = require "moonwire.node.watching"
local world = require "moonwire.sys.world"

local game = { services = {} }

local calls = {}
local node ---@type table<string, function>
local state = "new" ---@type "new"|"failed"|"server"|"client"
local last_token, in_function = 0, false
local numbers, number_count, registered = {}, 0, {} ---@type table<string, integer>, integer, table<string, true>

---@param side "server"|"client"|nil nil for either
local function require_role(side)
  if state == "new" then error("the node has no role yet; call mw_serve or mw_join first", 0) end
  if state == "failed" then error("the node could not start; destroy it, and create another", 0) end
  if side and side ~= state then text.fail("this only works on a %s", side) end
end

---@param value any
---@param what string
---@return string
local function require_text(value, what) return type(value) == "string" and value or text.fail("%s is NULL", what) end

-- Starting

for _, role in ipairs { "serve", "join" } do
  calls[role] = function(given)
    if state == "failed" then require_role() end
    if state ~= "new" then text.fail("this node is already a %s", state) end
    local checked = options.from_library(role, given)
    state = "failed"
    local info = node[role](checked)
    state = role == "serve" and "server" or "client"
    if state == "server" then watching.check() end
    return info
  end
end

function calls.host(public_key) node.host(text.hex(public_key)) end

function calls.stop(why)
  require_role()
  node.stop(why and text.cut(why, 500))
end

--- Entities come first, so that an answer finds its effects there.
function calls.poll()
  local events = watching.drain()
  local notices = outbox.drain() or {}
  for _, notice in ipairs(notices) do
    notice.fault, notice.finding, notice.trace, notice.shown = nil, nil, nil, nil
  end
  return table.move(notices, 1, #notices, #events + 1, events)
end

-- Messages

for _, kind in ipairs { "request", "hold", "input" } do
  calls[kind] = function(name, fields, down)
    require_role "client"
    if node.phase() ~= "playing" and node.phase() ~= "closed" then error('wait for the event "ready" first', 0) end
    local _, mod = inspect.find("messages", require_text(name, "the message's name"))
    local declared = mod.schema.messages[name:match "[^.]*$"].kind
    if declared ~= kind then text.fail('mw_%s is for %ss, and "%s" is declared as %s', kind, kind, name, declared) end
    if outbox.is_full() then error("too many events are waiting; call mw_poll", 0) end
    node.request(last_token + 1, name, fields, down)
    last_token = last_token + 1
    return last_token
  end
end

function calls.say(line)
  require_role "client"
  node.line(require_text(line, "the line"))
end

-- Entities

---@param type any
---@return integer id
local function find_table(type) return inspect.find("tables", require_text(type, "the type")).id end

--- Makes a call about one entity, by its id. A `despawn` listener can still read it, and so can the game's function.
---@param fn fun(entity: any, ...): any, string?
---@return function
local function about_entity(fn)
  return function(id, ...)
    local readable = id > 0 and (world.entity(id).exists or in_function and world.fields(world.entity(id)))
    if not readable then return nil, ("there is no entity #%d here"):format(id) end
    return fn(world.entity(id), ...)
  end
end

function calls.entities(type) return world.all(find_table(type)) end

function calls.find(type, wanted)
  local entity = world.get(find_table(type), wanted)
  return entity, not entity and ('no %s has the key "%s"'):format(type, wanted) or nil
end

calls.read = about_entity(function(entity, field)
  if field == "despawn" then error('"despawn" is no field', 0) end
  if field then return entity[field] end
  return world.fields(entity)
end)

calls.bind = about_entity(function(entity, local_id) inspect.change(sync.bind, entity, local_id) end)

calls.local_id = about_entity(function(entity)
  local number = sync.local_id(entity)
  return number, not number and ("%s is not bound"):format(entity) or nil
end)

function calls.bound(type, number)
  local entity = sync.bound(find_table(type), number)
  return entity, not entity and ("no %s is bound to %d"):format(type, number) or nil
end

function calls.watch(type)
  watching.add(require_text(type, "the type"), state == "server" or state == "client" and node.phase() == "playing")
end

function calls.players()
  local list = roster.players()
  for index, player in ipairs(list) do
    local id, name, _, ping = roster.facts(player)
    list[index] = { player = player, name = name, ping = ping, me = id == running.me or nil }
  end
  return list
end

-- The screen

function calls.screen()
  require_role "client"
  return node.screen()
end

function calls.act(slot, action, first, second)
  require_role "client"
  if running.by_slot[slot] and node.action(slot, action, first, second) then return end
  return nil, "the last screen has no such action, or its mod has been reloaded since"
end

-- Between the game and its mods

function calls.register(name, present)
  if not require_text(name, "the name"):find "^[%a_][%w_]*$" then text.fail('"%s" cannot name a Lua function', name) end
  if not numbers[name] then
    numbers[name], number_count = number_count, number_count + 1
  end
  registered[name] = present or nil
  return numbers[name]
end

function calls.emit(name, value)
  require_role()
  if require_text(name, "the event's name"):find "^game%." then text.fail('leave the "game." out of "%s"', name) end
  running.fire("game." .. name, value)
end

function game.services.game_functions() return registered end

function game.services.game(_, name, ...)
  if not registered[name] then text.fail("the game no longer has mw.game.%s", name) end
  local arguments = plain.encode("argument", ...)
  in_function = true
  local ok, encoded = embedder.call(numbers[name], arguments)
  in_function = false
  if encoded == "" then text.fail("mw.game.%s returned a value that was built wrongly", name) end
  local result = plain.decode(encoded)
  if not ok then text.fail("mw.game.%s failed%s", name, type(result) == "string" and ": " .. result or "") end
  return result
end

-- Operating

---@param words string[]
---@return table
local function operate(words)
  require_role "server"
  local answer = node.ctl(words, "the game")
  if not answer.ok then error(answer.text, 0) end
  answer.data.text = answer.text
  return answer.data
end

function calls.reload(mod)
  require_role "server"
  operate { "reload", mod and running.find(mod).name }
end

function calls.ctl(line) return operate(text.words(require_text(line, "the command"))) end

--- A call returns its result, or nil and what is not there.
---@param entries table<string, function> the node's
---@param name string
---@param ... any
---@return any ...
function game.call(entries, name, ...)
  node = entries
  return calls[name](...)
end

return game
