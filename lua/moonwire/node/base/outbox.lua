--- The queue of notices for the node's host: log lines, chat, toasts and changes of state. The host drains it.
local Redactor = require "moonwire.node.base.redactor"
local embedder = require "moonwire.sys.embedder"
local text = require "moonwire.text"

local MAX_WAITING, MAX_LINE_BYTES = 10000, 8000

--- The host must act on these, so they are queued even when the outbox is full.
local NEVER_DROPPED = text.word_set [[
  closed failed stop ready connected answer fleet move stay standby migrated hosting superseded muted fetch
  reconnecting moved
]]

---@alias mw.NoticeForPeople "log"|"print"|"chat"|"toast"|"link"|"denied"|"speaking"|"muted"
---@alias mw.NoticeOfConnection "connected"|"ready"|"closed"|"move"|"stay"|"standby"|"migrated"|"reconnecting"|"moved"
---@alias mw.NoticeOfServer "failed"|"stop"|"fleet"|"fetch"|"hosting"|"superseded"

---@class mw.Notice
---@field type mw.NoticeForPeople|mw.NoticeOfConnection|mw.NoticeOfServer|"progress"|"answer"|"traffic"|"rows_needed"
---@field text string? not yet cleaned for display
---@field [string] any

---@class mw.Outbox
---@field side "server"|"client" named in each log line
---@field audited integer how many administrative acts have been logged
---@field waiting mw.Notice[]
---@field dropped integer how many notices did not fit since the last drain
---@field redactor mw.Redactor
---@field intercept (fun(notice: mw.Notice): boolean?)? sees each notice first; true keeps it from the host
local Outbox = {}
Outbox.__index = Outbox

---@return mw.Outbox
function Outbox.new()
  return setmetatable({ side = "server", audited = 0, waiting = {}, dropped = 0, redactor = Redactor.new() }, Outbox)
end

--- Hides the values of `secret` settings in a text or a table that the operator will see.
---@generic T
---@param value T
---@return T
function Outbox:redact(value) return self.redactor:redact(value) end

--- Likewise for a text that goes to a player.
---@generic T
---@param value T
---@return T
function Outbox:redact_for_player(value) return self.redactor:redact(value, true) end

---@param notice mw.Notice
function Outbox:push(notice)
  if self.intercept and self.intercept(notice) then return end
  embedder.set_notices(true)
  if #self.waiting < MAX_WAITING or NEVER_DROPPED[notice.type] then
    self.waiting[#self.waiting + 1] = notice
  else
    self.dropped = self.dropped + 1
  end
end

---@param level "print"|"info"|"warn"|"error"
---@param mod string? nil for the core
---@param message string
---@param tag "fault"|"finding"|"trace"|"shown"|nil a script error, a problem found at load, a trace, or a line that
--- a hosting player should see too
function Outbox:log(level, mod, message, tag)
  self:push {
    type = level == "print" and "print" or "log",
    level = level == "print" and "info" or level,
    side = self.side,
    mod = mod,
    text = text.cut(self:redact(text.cut(message, 2 * MAX_LINE_BYTES)), MAX_LINE_BYTES),
    fault = tag == "fault",
    trace = tag == "trace",
    finding = tag == "finding",
    shown = tag == "shown",
  }
end

---@param mod string
---@param line string starts with the role
function Outbox:trace(mod, line) self:log("info", mod, "trace " .. line, "trace") end

--- Logs an administrative act, and who did it.
---@param who string
---@param what string
function Outbox:audit(who, what)
  self.audited = self.audited + 1
  local line = text.cut(text.clean(("%s ran: %s"):format(who, self:redact(what))), MAX_LINE_BYTES)
  self:push { type = "log", level = "info", side = self.side, by = who, text = line }
end

---@return boolean
function Outbox:is_full() return #self.waiting >= MAX_WAITING end

--- Takes all the waiting notices, or returns nil if there are none.
---@return mw.Notice[]?
function Outbox:drain()
  if not self.waiting[1] then return nil end
  local all, lost = self.waiting, self.dropped
  self.waiting, self.dropped = {}, 0
  embedder.set_notices(false)
  if lost > 0 then self:log("warn", nil, ("%d lines came too fast, and were dropped"):format(lost)) end
  return all
end

return Outbox
