--- The client without a screen: lines in on standard input, lines out on standard output.
local input = require "moonwire.program.base.input"
local json = require "moonwire.program.base.json"
local log = require "moonwire.program.base.log"
local text = require "moonwire.text"

local LARGE_DOWNLOAD_BYTES = 256 * 1024

--- Prints what a terminal shows at the top of its screen.
---@param node mw.CoreNode
local function print_connection(node)
  local status = { corrections = node:call "corrections" }
  for _, player in ipairs(node:call("screen").players) do
    if player.me then status.ping = player.ping end
  end
  log.print(json.encode(status))
end

---@param session mw.PlaySession
---@return mw.FrontEnd
return function(session)
  local quarters = {} ---@type table<string, integer> of each download, as last logged
  input.read_stdin(function(line)
    if text.trim(line) == "/connection" then return print_connection(session.node) end
    session:type_line(line)
  end)
  return {
    close = function() end,
    notice = function(notice)
      if notice.type == "log" or (notice.type == "print" and notice.side == "server") then
        log.write(notice)
      elseif notice.type == "print" or notice.type == "chat" or notice.type == "toast" then
        log.print(notice.text)
      elseif notice.type == "link" then
        log.write { type = "log", level = "warn", side = "client", text = notice.text }
      elseif notice.type == "ready" then
        local message = ("joined %s (%s)"):format(session.title, notice.server)
        log.write { type = "log", level = "info", side = "client", text = message }
      elseif notice.type == "progress" then
        local quarter = notice.received * 4 // notice.size
        if quarter ~= quarters[notice.mod] and (quarter == 4 or notice.size > LARGE_DOWNLOAD_BYTES) then
          local message = ("downloaded %d of %d bytes"):format(notice.received, notice.size)
          log.write { type = "log", level = "info", side = "client", mod = notice.mod, text = message }
        end
        quarters[notice.mod] = quarter
      end
    end,
  }
end
