--- The log, on standard error.
local json = require "moonwire.cli.json"
local text = require "moonwire.text"

local log = {
  format = "text", ---@type "text"|"json"
}

---@param notice mw.Notice a log line or a print
function log.write(notice)
  local time, tag = os.date "!%Y-%m-%dT%H:%M:%SZ", notice.mod and notice.side .. " " .. notice.mod or notice.side
  local line = log.format == "json"
      and json.encode {
        time = time,
        level = notice.level,
        side = notice.side,
        mod = notice.mod,
        by = notice.by,
        message = notice.text,
      }
    or ("%s %-5s [%s] %s"):format(time, notice.level, tag, text.clean_lines(notice.text))
  io.stderr:write(line .. "\n")
end

return log
