--- The log, on standard error.
local json = require "moonwire.program.base.json"
local text = require "moonwire.shared.text"

local log = {
  format = "text", ---@type "text"|"json"
}

local STDOUT, STDERR = 1, 2

local queue ---@type table? moonwire.output, once nothing may block
local dropped = 0

--- For a process that serves others: from now on, lines that nobody reads are dropped, and hold nothing up.
function log.never_block() queue = require "moonwire.output" end

---@param notice mw.Notice
---@return string
local function format(notice)
  local time, tag = os.date "!%Y-%m-%dT%H:%M:%SZ", notice.mod and notice.side .. " " .. notice.mod or notice.side
  return log.format == "json"
      and json.encode {
        time = time,
        level = notice.level,
        side = notice.side,
        mod = notice.mod,
        by = notice.by,
        message = notice.text,
      }
    or ("%s %-5s [%s] %s"):format(time, notice.level, tag, text.clean_lines(notice.text))
end

--- Says how many lines were dropped, if there is room for that.
local function report_dropped()
  if not queue or dropped == 0 then return end
  local message = ("lines that were dropped, because nothing was reading them: %d"):format(dropped)
  if queue.write(STDERR, format { type = "log", level = "warn", side = "server", text = message } .. "\n") then
    dropped = 0
  end
end

---@param descriptor 1|2
---@param line string
local function put(descriptor, line)
  local stream = descriptor == STDOUT and io.stdout or io.stderr
  if not queue then return stream:write(line .. "\n") and stream:flush() end
  if queue.write(descriptor, line .. "\n") then return report_dropped() end
  dropped = dropped + 1
end

---@param notice mw.Notice a log line or a print
function log.write(notice) put(STDERR, format(notice)) end

--- A line on standard output.
---@param line string
function log.print(line) put(STDOUT, text.clean_lines(line)) end

--- Why the program ends.
---@param problem string
function log.farewell(problem) put(STDERR, "moonwire: " .. text.clean_lines(problem)) end

--- Before the program ends.
function log.flush()
  if not queue then return end
  report_dropped()
  queue.flush()
end

return log
