--- The log, on standard error.
local text = require "moonwire.text"

local log = {}

---@param notice mw.Notice a log line or a print
function log.write(notice)
  local tag = notice.mod and notice.side .. " " .. notice.mod or notice.side
  io.stderr:write(
    ("%s %-5s [%s] %s\n"):format(os.date "!%Y-%m-%dT%H:%M:%SZ", notice.level, tag, text.clean_lines(notice.text))
  )
end

return log
