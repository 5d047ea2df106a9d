--- Holds on the server. A hold is a message that is pressed and later released, like a button. This file records which
--- player holds what on which entity, also across reloads.
local callback = require "moonwire.sandbox.callback"
local guards = require "moonwire.sandbox.guards"
local handlers = require "moonwire.sandbox.handlers"
local messages = require "moonwire.sandbox.messages"
local mod = require "moonwire.sandbox.mod"
local rooms = require "moonwire.sys.rooms"
local rpc = require "moonwire.sys.rpc"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local trace = require "moonwire.sandbox.trace"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local MAX_HOLDS_PER_PLAYER = 256
local NO_ENTITY = true

---@class mw.Hold
---@field name string
---@field player table
---@field subject table|true
---@field fields table as pressed; the release gets them again

local holds = {}

local all = {} ---@type mw.Hold[] in the order in which they were pressed
local counts = {} ---@type table<table, integer> by player

---@param name string
---@param player table
---@param subject table|true
---@return integer? index
local function find(name, player, subject)
  for index, hold in ipairs(counts[player] and all or {}) do
    if hold.player == player and hold.subject == subject and hold.name == name then return index end
  end
end

---@param hold mw.Hold
local function add(hold)
  all[#all + 1], counts[hold.player] = hold, (counts[hold.player] or 0) + 1
  time.end_idle()
end

---@param index integer
---@return mw.Hold
local function remove(index)
  local hold = table.remove(all, index)
  counts[hold.player] = counts[hold.player] > 1 and counts[hold.player] - 1 or nil
  return hold
end

function mod.server.held(name, entity)
  if not mod.messages[name] then
    mod.declared("messages", name)
    return vms.call(mod.depends[name:match "^(.*)%."], "held", name:match "[^.]*$", entity)
  end
  local info = messages.require_kind(name, "mw.held", "hold")
  if entity ~= nil then mod.expect(entity, "entity", "mw.held's second argument") end
  if entity and not info.subject then text.fail('"%s" has no entity field, so mw.held takes no entity', name) end
  local on_any, players, listed = not entity and info.needs_subject, {}, {}
  for _, hold in ipairs(all) do
    if hold.name == name and (on_any or hold.subject == (entity or NO_ENTITY)) and not listed[hold.player] then
      players[#players + 1], listed[hold.player] = hold.player, true
    end
  end
  return players
end

mod.entries.held = mod.server.held

--- Ends a hold and calls its handler, which cannot refuse the release. If the hold's entity is gone, no handler runs.
---@param index integer
local function release(index)
  local hold = remove(index)
  local handler = handlers.find(hold.name)
  if not handler or (hold.subject ~= NO_ENTITY and not hold.subject.exists) then return end
  if mod.traced then trace.line("effect", hold.name .. " released by " .. hold.player.name, hold.fields) end
  callback.on_behalf_of(hold.player, callback.run, handler.label, handler.fn, hold.player, hold.fields, false)
end

--- A player releases a hold.
---@param name string "mod.message"
---@param player table
---@param subject table?
function mod.entries.release(name, player, subject)
  local short = name:match "[^.]*$"
  -- An optional entity that was already gone at the press read as nil, so the hold may be recorded without it.
  local index = subject and find(short, player, subject) or find(short, player, NO_ENTITY)
  if index then release(index) end
end

---@param is_over fun(hold: mw.Hold): boolean
local function release_where(is_over)
  local index = 1
  while all[index] do
    if is_over(all[index]) then
      release(index)
    else
      index = index + 1
    end
  end
end

---@param player table
function holds.release_all(player)
  if counts[player] then release_where(function(hold) return hold.player == player end) end
end

--- Checks again whether the player may still hold it. Anything that the guard changes is undone.
---@param hold mw.Hold
---@return boolean
local function fails_guard(hold)
  transaction.begin()
  local ok, denial = callback.try(
    "the guards of holds",
    guards.check,
    guards.check,
    mod.messages[hold.name].by,
    hold.player,
    hold.fields
  )
  transaction.finish(false)
  if not ok then callback.report(('the guard of "%s"'):format(hold.name), denial) end
  return denial ~= nil
end

---@param hold mw.Hold
---@return boolean
local function is_out_of_reach(hold)
  if hold.subject == NO_ENTITY then return false end
  local room = rooms.room_of(hold.subject)
  return not hold.subject.exists or (room ~= nil and room ~= rooms.room_of(hold.player))
end

--- Whether the player or the entity is gone, the entity is in a room without them, or the guard no longer passes.
---@param hold mw.Hold
---@return boolean
local function has_lapsed(hold)
  if hold.player:status() ~= "ready" or is_out_of_reach(hold) then return true end
  return callback.on_behalf_of(hold.player, fails_guard, hold)
end

--- A player presses a hold; pressing it again changes nothing. Before the handler runs, others' lapsed holds on the
--- same entity are released and the new one is added, so that `mw.held` is accurate inside the handler.
---@param id integer
---@param player table
---@param fields table
---@return string? reason
---@return string? text
function mod.entries.press(id, player, fields)
  local info = messages.info(id)
  local subject = info.subject and fields[info.subject] or NO_ENTITY
  if find(info.name, player, subject) then
    return trace.message("drop", info, " from " .. player.name .. ": already held")
  end
  if counts[player] == MAX_HOLDS_PER_PLAYER then return mod.entries.refuse "rate" end
  release_where(function(hold) return hold.subject == subject and hold.name == info.name and has_lapsed(hold) end)
  add { name = info.name, player = player, subject = subject, fields = mod.mw.copy(fields) }
  local reason, why = rpc.run_handler(id, player, fields, true)
  if reason then remove(#all) end
  return reason, why
end

---@return boolean
function holds.exist() return all[1] ~= nil end

function holds.tick()
  if all[1] then release_where(has_lapsed) end
end

--- Whether the next generation drops the hold's message or changes its entity field, so that the hold cannot continue.
---@param hold mw.Hold
---@param subjects table<string, string|false> its holds, with the name of each one's entity field
---@return boolean
local function is_outdated(hold, subjects) return subjects[hold.name] ~= (mod.messages[hold.name].subject or false) end

---@param subjects table<string, string|false>
---@return boolean
function holds.has_outdated(subjects)
  for _, hold in ipairs(all) do
    if is_outdated(hold, subjects) then return true end
  end
  return false
end

---@param subjects table<string, string|false>
function holds.release_outdated(subjects)
  release_where(function(hold) return is_outdated(hold, subjects) end)
end

--- Brings a hold's fields to this generation's layout; those that no longer fit take their defaults.
---@param hold mw.Hold
---@return table? fields nil if the hold cannot go on
local function conform(hold)
  local info = mod.messages[hold.name]
  if not info or info.kind ~= "hold" then return nil end -- a real reload has released these; a dry run has not
  local fields = info.subject and { [info.subject] = hold.subject } or {}
  for _, name in ipairs(info.fields) do
    fields[name] = fields[name] or hold.fields[name]
  end
  for _, attempt in ipairs { fields, info.subject and { [info.subject] = hold.subject } or {} } do
    local fits, conformed = pcall(rpc.conform, info.id, attempt)
    if fits then return conformed end
  end
end

mod.carry("holds", function() return all end, function(carried)
  for _, hold in ipairs(carried) do
    hold.fields = conform(hold)
    if hold.fields then add(hold) end
  end
end)

return holds
