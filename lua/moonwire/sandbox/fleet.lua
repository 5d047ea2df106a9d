--- `mw.fleet`: messages, data and players between servers. A lone server is a fleet of one.
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_NAME_BYTES, MAX_VALUE_BYTES, MAX_TOPICS, MAX_WAITING = 256, 64 * 1024, 256, 1000

local fleet = {}

local function node(verb, ...) return mod.node("fleet", verb, ...) end

---@param name any
---@param what string
local function check_name(name, what)
  mod.expect(name, "string", what)
  if #name > MAX_NAME_BYTES then text.fail("%s has at most %d bytes", what, MAX_NAME_BYTES) end
end

---@param value any
local function refuse_handles(value)
  if type(value) == "userdata" then
    text.fail("%s means nothing on another server; send its fields, or a player's account", value)
  end
  for key, part in pairs(type(value) == "table" and value or {}) do
    refuse_handles(key)
    refuse_handles(part)
  end
end

---@param value any
---@param what string
---@return string?
local function encode(value, what)
  if value == nil then return nil end
  local data = plain.encode(what, value)
  if #data > MAX_VALUE_BYTES then
    text.fail("%s: too large; the fleet takes at most %d bytes", what, MAX_VALUE_BYTES)
  end
  refuse_handles(plain.decode(data))
  return data
end

---@param data string?
---@return any
local function decode(data) return (plain.decode(data or "\0")) end

function fleet.name() return node "name" end

-- Calls that wait

local waiting, waiting_count, last_token = {}, 0, 0 ---@type table<integer, {task: mw.Task, change: function?}>

---@param verb string
---@param change function?
---@return boolean ok
---@return any ...
local function call(verb, change, key, data, revision)
  local task = tasks.current("mw.fleet." .. verb)
  if waiting_count >= MAX_WAITING then text.fail("at most %d tasks of a mod wait for mw.fleet", MAX_WAITING) end
  node "allow"
  last_token = last_token + 1
  local token = last_token
  transaction.defer(function()
    waiting[token], waiting_count = { task = task, change = change }, waiting_count + 1
    node("call", token, verb, key, data, revision)
  end)
  return coroutine.yield()
end

---@param token integer
function mod.entries.fleet_done(token, ...)
  local task = waiting[token].task
  waiting[token], waiting_count = nil, waiting_count - 1
  tasks.resume(task, ...)
end

function fleet.servers()
  local ok, result = call "servers"
  if ok then return result end
  return nil, denials.from(result)
end

function fleet.get(key)
  check_name(key, "a key")
  local ok, revision, data = call("get", nil, key)
  if ok then return { value = decode(data), revision = revision } end
  return nil, denials.from(revision)
end

function fleet.set(key, value, revision)
  check_name(key, "a key")
  if revision ~= nil and (math.type(revision) ~= "integer" or revision < 0) then
    text.fail("mw.fleet.set's third argument is a revision, from mw.fleet.get, not %s", revision)
  end
  local ok, result = call("set", nil, key, encode(value, key), revision)
  if ok then return result end
  return nil, denials.from(result)
end

function fleet.update(key, fn)
  check_name(key, "a key")
  mod.expect(fn, "function", "mw.fleet.update's function")
  local ok, result = call("update", fn, key)
  if ok then return { value = decode(result) } end
  return nil, denials.from(result)
end

---@param ... any the results of mw.fleet.update's function
---@return mw.Denial|string?
local function new_value_of(...) return denials.among(...) or encode(..., "the new value") end

--- Runs the function of `mw.fleet.update`. It runs again if another server wrote first, so its side effects are undone.
---@param token integer
---@param old string?
---@return string? new
---@return mw.Failure? failure
function mod.entries.fleet_change(token, old)
  local fn = assert(waiting[token].change)
  transaction.begin()
  local ok, new = callback.try("mw.fleet.update", fn, function() return new_value_of(fn(decode(old))) end)
  transaction.finish(false)
  if ok and denials.among(new) then
    return nil, { reason = new.reason, text = denials.for_other_mod(new).text or new.reason }
  end
  if ok then return new end
  callback.report("mw.fleet.update", new)
  return nil, { reason = "error", text = "That failed on the server." }
end

-- Messages

local subscribers, counts = {}, { topics = 0 } ---@type table<string, function>, {topics: integer}

---@param topic string
---@param fn function?
local function set_subscriber(topic, fn)
  transaction.assign(subscribers, topic, fn)
  transaction.assign(counts, "topics", counts.topics + (fn and 1 or -1))
end

function fleet.subscribe(topic, fn)
  check_name(topic, "a topic")
  mod.expect(fn, "function", "mw.fleet.subscribe's function")
  if subscribers[topic] then text.fail('the topic "%s" already has a subscriber', topic) end
  if counts.topics == MAX_TOPICS then text.fail("a mod subscribes to at most %d topics", MAX_TOPICS) end
  transaction.defer(function() node("subscribe", topic) end)
  set_subscriber(topic, fn)
  return function()
    if subscribers[topic] == fn then set_subscriber(topic, nil) end
  end
end

function fleet.publish(topic, value)
  check_name(topic, "a topic")
  local data, failure = encode(value, topic) or "\0", node "allow"
  if failure then return nil, denials.from(failure) end
  transaction.defer(function() node("publish", topic, data) end)
  return true
end

---@param topic string
---@param from string
---@param data string
---@return boolean wanted
function mod.entries.fleet_message(topic, from, data)
  local fn = subscribers[topic]
  if fn then callback.run(('the fleet\'s topic "%s"'):format(topic), fn, decode(data), from) end
  return fn ~= nil
end

-- Players

local on_move = {} ---@type table<string, function>

for _, outcome in ipairs { "arrive", "stay" } do
  fleet["on_" .. outcome] = function(fn)
    mod.expect(fn, "function", "the handler")
    if on_move[outcome] then text.fail("this mod already has an mw.fleet.on_%s", outcome) end
    transaction.assign(on_move, outcome, fn)
  end
end

function fleet.move(player, server, value)
  mod.expect(player, "player", "whom mw.fleet.move moves")
  check_name(server, "a server's name")
  local data = encode(value, "the data")
  if data and not on_move.stay then
    error("a move that fails gives its data back, so it needs an mw.fleet.on_stay", 0)
  end
  node "allow"
  local move = node("record_move", player.id, server:lower(), data)
  transaction.defer(function() node("begin_move", move) end)
end

function mod.entries.fleet_takes() return on_move.arrive ~= nil end

---@param outcome "arrive"|"stay"
---@param player table
---@param data string?
---@param detail string|mw.Failure
---@return boolean taken
function mod.entries.fleet_moved(outcome, player, data, detail)
  local fn, label = on_move[outcome], "mw.fleet.on_" .. outcome
  if not fn then return false end
  transaction.act_for(player.id)
  local ok, problem = callback.try(label, fn, function()
    if denials.among(fn(player, decode(data), detail)) then error("the move is over, and cannot be denied", 0) end
  end)
  if not ok then callback.report(label, problem) end
  return ok
end

return fleet
