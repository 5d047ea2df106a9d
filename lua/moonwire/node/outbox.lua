--- What a node has to tell its host: log lines, chat, toasts and changes of state. The host drains it.
local running = require "moonwire.mod.running"
local text = require "moonwire.text"

local MAX_WAITING, MAX_LINE_BYTES, MAX_DISTINCT_FAULTS = 10000, 8000, 1000

---@class mw.Notice
---@field type "log"|"print"|"chat"|"toast"|"progress"|"connected"|"ready"|"closed"|"answer"|"traffic"|"failed"
---@field text string? not yet cleaned for display
---@field [string] any

local outbox = {
  faults = {}, ---@type table<string, integer> how many script errors each mod has had
}

local waiting, dropped = {}, 0 ---@type mw.Notice[], integer
local seen, seen_count = {}, 0 ---@type table<string, integer>, integer

---@param notice mw.Notice
function outbox.push(notice)
  if #waiting < MAX_WAITING or notice.type == "closed" or notice.type == "failed" then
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

--- Logs a script's error the 1st, 10th, 100th ... time that it happens.
---@param mod string?
---@param message string
function outbox.fault(mod, message)
  if mod then outbox.faults[mod] = (outbox.faults[mod] or 0) + 1 end
  if not seen[message] then
    if seen_count == MAX_DISTINCT_FAULTS then outbox.forget_faults() end
    seen_count = seen_count + 1
  end
  local count = (seen[message] or 0) + 1
  seen[message] = count
  if tostring(count):find "^10*$" then
    outbox.log(
      "error",
      mod,
      count == 1 and message or ("%d times now: %s"):format(count, message:match "[^\n]*"),
      "fault"
    )
  end
end

--- After a reload, an error that is still there is news again.
function outbox.forget_faults()
  seen, seen_count = {}, 0
end

---@return mw.Notice[]?
function outbox.drain()
  if not waiting[1] then return nil end
  local all, lost = waiting, dropped
  waiting, dropped = {}, 0
  if lost > 0 then outbox.log("warn", nil, ("%d lines came too fast, and were dropped"):format(lost)) end
  return all
end

return outbox
