--- The process's log, on standard error, and the lines that it prints on standard output.
local json = require "moonwire.program.base.json"
local text = require "moonwire.text"

local log = {}

local STDOUT, STDERR = 1, 2

local queue ---@type table? moonwire.output, once nothing may block
local dropped = 0
local is_json = false

---@param format "text"|"json"
function log.set_format(format) is_json = format == "json" end

---@return boolean
function log.is_json() return is_json end

--- Makes writing never block, for a process that serves others. If nothing reads the output, lines are dropped and
--- counted, so that a full pipe cannot stall the game.
function log.never_block() queue = require "moonwire.output" end

---@param notice mw.Notice
---@return string
local function format(notice)
  local time, tag = os.date "!%Y-%m-%dT%H:%M:%SZ", notice.mod and notice.side .. " " .. notice.mod or notice.side
  return is_json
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

--- Writes a line of the log.
---@param notice mw.Notice a log line or a print
function log.write(notice) put(STDERR, format(notice)) end

--- Prints a line on standard output.
---@param line string
function log.print(line) put(STDOUT, text.clean_lines(line)) end

--- Prints the error that ends the program.
---@param problem string
function log.fatal(problem) put(STDERR, "moonwire: " .. text.clean_lines(problem)) end

--- Writes out what is still queued. Call it before the program ends.
function log.flush()
  if not queue then return end
  report_dropped()
  queue.flush()
end

return log
