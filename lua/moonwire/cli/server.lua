--- Starts the server of `serve` and `host`.
local control = require "moonwire.cli.control"
local core = require "moonwire.core"
local keys = require "moonwire.cli.keys"
local log = require "moonwire.cli.log"
local loop = require "moonwire.cli.loop"
local watch = require "moonwire.cli.watch"

---@param options table the command line
---@param on_notice fun(notice: mw.Notice)
---@return mw.CoreNode
---@return string? address
return function(options, on_notice)
  local secret = keys.secret(options.data .. "/server.key")
  local start_answering = not options.offline and control.claim(options.data)
  local listen = not options.offline and options.listen or {}

  local node = core.node()
  local ok, started = pcall(node.call, node, "serve", {
    dir = options.mods,
    mods = options.names,
    secret = secret,
    budget_ms = options.budget,
    memory_mib = options.memory,
    database = options.data .. "/world.db",
    relay = not options.no_relay,
    has_player = options.command == "host",
    host = listen.host,
    port = listen.port,
    tick_hz = options.tick,
    max_players = options.max_players,
  })
  for _, notice in ipairs(node:call "notices" or {}) do
    (ok and on_notice or log.write)(notice)
  end
  if not ok then error(started, 0) end

  local function say(level, message)
    on_notice { type = "log", side = "server", level = level, text = message, shown = true }
  end
  loop.add(node, function(notice)
    if notice.type == "failed" then
      loop.fail(notice.text)
    else
      on_notice(notice)
    end
  end)
  if start_answering then start_answering(node) end
  if options.watch then watch(node, function(message) say("warn", message) end) end
  if started.address then
    local reachable = started.address:gsub("^0%.0%.0%.0", "127.0.0.1")
    say("info", "listening on " .. started.address)
    say("info", ("another player joins with: %s join %s --name Ben"):format(options.program, reachable))
  end
  return node, started.address
end
