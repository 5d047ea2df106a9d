--- Tells the server of the errors in the mods that it sent, so that their author sees them in `ctl errors`. Errors in
--- the player's own mods stay here, and so do the names of the player's files and folders.
local ErrorList = require "moonwire.node.base.error_list"
local error_text = require "moonwire.node.base.error_text"
local hide_paths = require "moonwire.node.client.hide_paths"
local limits = require "moonwire.node.base.error_reports"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

local MAX_WAITING, SEND_EVERY_S = 64, 2

---@class mw.ErrorReporter
---@field running mw.Running
---@field uplink mw.Uplink
---@field waiting mw.ErrorList
---@field due number when the next message may be sent
local ErrorReporter = {}
ErrorReporter.__index = ErrorReporter

---@param client mw.Client
---@return mw.ErrorReporter
function ErrorReporter.new(client)
  local waiting = ErrorList.new(MAX_WAITING)
  return setmetatable({ running = client.running, uplink = client.uplink, waiting = waiting, due = 0 }, ErrorReporter)
end

--- Queues a report of an error in a build that the server sent.
---@param name string the mod that was running
---@param build string the hash of its client half
---@param problem string
---@param label string? which callback
function ErrorReporter:add(name, build, problem, label)
  local named = error_text.mod_of(problem)
  local owner = named ~= name and named and self.running:newest(named)
  if owner and not owner.ids then return end
  if owner then
    name, build = owner.name, owner.snapshot.client_hash
  end
  local entry = self.waiting:add(name, error_text.parse(problem), name, label or "", 1)
  entry.build, entry.text, entry.label = build, problem, label
end

--- Queues a report of a callback's error, if the server sent its mod.
---@param name string?
---@param problem string
---@param label string?
function ErrorReporter:add_fault(name, problem, label)
  local mod = name and self.running:newest(name)
  if mod and mod.ids then self:add(mod.name, mod.snapshot.client_hash, problem, label) end
end

--- Sends the reports that have waited longest, if a message is due.
---@param is_last boolean? the player is leaving, so it cannot wait
---@return boolean is_idle
function ErrorReporter:flush(is_last)
  local uplink = self.uplink
  if self.waiting.size == 0 or uplink.phase == "closed" then return true end
  if uplink.is_rejoining or time.realtime() < self.due and not is_last then return false end
  local reports = {}
  for index, entry in ipairs(self.waiting:all()) do
    if index > limits.MAX_REPORTS then break end
    self.waiting:remove(entry)
    reports[index] = {
      mod = entry.mod,
      build = entry.build,
      text = hide_paths(entry.text, uplink.options, limits.MAX_TEXT_BYTES),
      callback = entry.label and text.cut(entry.label, limits.MAX_CALLBACK_BYTES),
      count = math.min(entry.count, limits.MAX_COUNT),
    }
  end
  self.due = time.realtime() + SEND_EVERY_S
  uplink:send("errors", reports)
  return self.waiting.size == 0
end

return ErrorReporter
