--- What a node has to tell its host: log lines, chat, toasts and changes of state. The host drains it.
local embedder = require "moonwire.sys.embedder"
local running = require "moonwire.node.mods.running"
local text = require "moonwire.shared.text"

local MAX_WAITING, MAX_LINE_BYTES, MAX_DISTINCT_FAULTS, TEXTS_PER_PLACE = 10000, 8000, 1000, 3

local NEVER_DROPPED = {}
for kind in ("closed failed stop ready connected answer fleet move stay"):gmatch "%S+" do
  NEVER_DROPPED[kind] = true
end

---@alias mw.NoticeForPeople "log"|"print"|"chat"|"toast"|"link"|"denied"
---@alias mw.NoticeOfConnection "connected"|"ready"|"closed"|"move"|"stay"

---@class mw.Notice
---@field type mw.NoticeForPeople|mw.NoticeOfConnection|"progress"|"answer"|"traffic"|"failed"|"stop"|"fleet"
---@field text string? not yet cleaned for display
---@field [string] any

local outbox = {
  faults = {}, ---@type table<string, integer> how many script errors each mod has had
  on_fault = nil, ---@type fun(mod: string, message: string)?
  acts = 0, -- how many administrative ones were logged
}

local waiting, dropped = {}, 0 ---@type mw.Notice[], integer
local seen, seen_count = {}, 0 ---@type table<string, {count: integer, distinct: integer, texts: table}>, integer

---@param notice mw.Notice
function outbox.push(notice)
  embedder.set_notices(true)
  if #waiting < MAX_WAITING or NEVER_DROPPED[notice.type] then
    waiting[#waiting + 1] = notice
  else
    dropped = dropped + 1
  end
end

---@param level "print"|"info"|"warn"|"error"
---@param mod string? nil for the core
---@param message string
---@param mark string? a script's "fault", a "finding" at load, a "trace", or news to be "shown" to a host
function outbox.log(level, mod, message, mark)
  outbox.push {
    type = level == "print" and "print" or "log",
    level = level == "print" and "info" or level,
    side = running.side,
    mod = mod,
    text = text.cut(message, MAX_LINE_BYTES),
    fault = mark == "fault",
    trace = mark == "trace",
    finding = mark == "finding",
    shown = mark == "shown",
  }
end

---@param mod string
---@param line string starts with the role
function outbox.trace(mod, line) outbox.log("info", mod, "trace " .. line, "trace") end

--- Logs an administrative act.
---@param who string
---@param what string
function outbox.audit(who, what)
  outbox.acts = outbox.acts + 1
  local line = text.cut(text.clean(("%s ran: %s"):format(who, what)), MAX_LINE_BYTES)
  outbox.push { type = "log", level = "info", side = running.side, by = who, text = line }
end

--- Logs a script's error the 1st, 10th, 100th ... time that it happens. Past a few different texts from one line,
--- all of that line's count as one, since an error often quotes a value.
---@param mod string?
---@param message string
function outbox.fault(mod, message)
  if mod then outbox.faults[mod] = (outbox.faults[mod] or 0) + 1 end
  if mod and outbox.on_fault then outbox.on_fault(mod, message) end
  local place = message:match "^[^\n:]+:%d+:" or message
  if not seen[place] then
    if seen_count == MAX_DISTINCT_FAULTS then outbox.forget_faults() end
    seen[place], seen_count = { count = 0, distinct = 0, texts = {} }, seen_count + 1
  end
  local record = seen[place]
  record.count = record.count + 1
  if not record.texts[message] and record.distinct < TEXTS_PER_PLACE then
    record.texts[message], record.distinct = true, record.distinct + 1
    outbox.log("error", mod, message, "fault")
  elseif tostring(record.count):find "^10+$" then
    outbox.log("error", mod, ("%d times now: %s"):format(record.count, message:match "[^\n]*"), "fault")
  end
end

--- After a reload, an error that is still there is news again.
function outbox.forget_faults()
  seen, seen_count = {}, 0
end

---@return boolean
function outbox.is_full() return #waiting >= MAX_WAITING end

---@return mw.Notice[]?
function outbox.drain()
  if not waiting[1] then return nil end
  local all, lost = waiting, dropped
  waiting, dropped = {}, 0
  embedder.set_notices(false)
  if lost > 0 then outbox.log("warn", nil, ("%d lines came too fast, and were dropped"):format(lost)) end
  return all
end

return outbox
