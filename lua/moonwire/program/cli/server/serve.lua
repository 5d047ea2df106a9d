--- `moonwire serve`: a server with no player.
local config = require "moonwire.program.cli.config"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local options = require "moonwire.shared.options"
local start_server = require "moonwire.program.cli.server"

--- After a handover, the answer to `ctl handover` gets this long to be written.
local LAST_ANSWER_MS = 50

---@param flags table the command line
---@return integer exit_code
return function(flags)
  log.set_format(flags.log or options.server.log.default)
  local settings = config.resolve(flags)
  log.set_format(settings.log)
  local function on_notice(notice)
    if notice.type == "log" or notice.type == "print" then return log.write(notice) end
    if notice.type ~= "superseded" then return end
    local advice = "to bring the game back here, start with --standby-for %s and hand it over; "
      .. "--reclaim hosts from the old data instead"
    log.write { type = "log", level = "info", side = "server", text = advice:format(notice.address) }
    loop.after(LAST_ANSWER_MS, function() loop.stop(notice.had_game and 0 or loop.EXIT_SUPERSEDED) end)
  end
  local server = start_server(flags, settings, on_notice)
  local exit_code = loop.run()
  return server.operator.going_back:finish() and loop.RESTART or exit_code
end
