--- What came of a replay: the answer to each *event*, and the errors. An event is a message, a typed line or an
--- operator's command, and has the same number in every replay of a segment.
local ErrorList = require "moonwire.node.base.error_list"
local crypto = require "moonwire.crypto"
local error_text = require "moonwire.node.base.error_text"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"

local MAX_ERRORS, MAX_EVENTS_PER_ERROR, MAX_DETAIL_BYTES = 200, 1000, 200

---@class mw.ReplayedError
---@field mod string?
---@field problem string as it was raised
---@field parsed mw.ParsedError
---@field shape string
---@field label string? which callback
---@field count integer
---@field events integer[] the first in which it happened; 0 stands for a tick, a join or the like
---@field reached integer how many events had begun when it first happened

---@class mw.EventKind
---@field mod string?
---@field name string "mod.message", "/command" or "ctl"
---@field short string? a message's name within its mod
---@field is_input boolean?

---@class mw.ReplayResult
---@field kinds mw.EventKind[]
---@field answers {reason: string?, detail: string}[] the distinct ones
---@field kind_of integer[] by event, like the next two
---@field answer_of integer[]
---@field player_of integer[] 0 for an operator
---@field scrambled table<string, true> the commands that came with other text than was typed
---@field errors mw.ReplayedError[]
---@field mods table<string, {takes: string[], calls: integer}> the events that each takes, and its callbacks' runs

---@class mw.Outcomes
---@field result mw.ReplayResult
---@field numbers table<string, integer> of the kinds by name, and of the answers by their text
---@field errors mw.ErrorList
---@field event integer that is running, or 0
local Outcomes = {}
Outcomes.__index = Outcomes

---@return mw.Outcomes
function Outcomes.new()
  local result = { kinds = {}, answers = {}, kind_of = {}, answer_of = {}, player_of = {}, scrambled = {} }
  return setmetatable({ result = result, numbers = {}, errors = ErrorList.new(MAX_ERRORS), event = 0 }, Outcomes)
end

---@param self mw.Outcomes
---@param list table[]
---@param key string
---@param value table
---@return integer
local function number_of(self, list, key, value)
  if not self.numbers[key] then
    list[#list + 1] = value
    self.numbers[key] = #list
  end
  return self.numbers[key]
end

---@param kind mw.EventKind
---@param player integer
---@return integer event
function Outcomes:begin(kind, player)
  local result = self.result
  self.event = #result.kind_of + 1
  result.kind_of[self.event], result.player_of[self.event] = number_of(self, result.kinds, kind.name, kind), player
  return self.event
end

---@param reason string? of a denial
---@param detail string the denial's text, or the reply
function Outcomes:finish(reason, detail)
  local key = ("\0%s\0%s"):format(reason or "", #detail > MAX_DETAIL_BYTES and crypto.hash(detail) or detail)
  local answer = { reason = reason, detail = text.cut(detail, MAX_DETAIL_BYTES) }
  self.result.answer_of[self.event], self.event = number_of(self, self.result.answers, key, answer), 0
end

---@param mod string?
---@param problem string
---@param label string?
---@return mw.ReplayedError
function Outcomes:add_error(mod, problem, label)
  local parsed = error_text.parse(problem)
  mod = error_text.mod_of(problem) or mod
  local entry = self.errors:add(mod, parsed, mod or "", label or "", 1)
  if not entry.problem then
    entry.problem, entry.parsed, entry.label, entry.events = problem, parsed, label, {}
    entry.reached = #self.result.kind_of
  end
  if #entry.events < MAX_EVENTS_PER_ERROR then table.insert(entry.events, self.event) end
  return entry --[[@as mw.ReplayedError]]
end

--- Counts the runs of a mod's callbacks.
---@param mod mw.Generation
---@return integer
function Outcomes.count_calls(mod)
  local calls = 0
  for _, cost in ipairs(vms.call(mod.slot, "costs")) do
    calls = calls + cost.calls
  end
  return calls
end

---@param server mw.Server
---@param calls_at_start table<string, integer> by mod
---@return mw.ReplayResult
function Outcomes:conclude(server, calls_at_start)
  local mods = {}
  for name, mod in pairs(server.running.by_name) do
    mods[name] = { takes = {}, calls = Outcomes.count_calls(mod) - calls_at_start[name] }
    for message_name, message in pairs(mod.schema.messages) do
      if message.kind ~= "event" then table.insert(mods[name].takes, name .. "." .. message_name) end
    end
  end
  for name, command in pairs(server.commands:collect()) do
    table.insert(mods[command.mod.name].takes, "/" .. name)
  end
  self.result.errors, self.result.mods = self.errors:all(), mods
  return self.result
end

return Outcomes
