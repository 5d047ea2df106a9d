--- Starts the server of `serve` and `host`, with all that lets an operator reach it.
local address = require "moonwire.shared.address"
local config = require "moonwire.program.cli.config"
local control = require "moonwire.program.cli.control"
local core = require "moonwire.core"
local json = require "moonwire.program.base.json"
local keys = require "moonwire.program.base.keys"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local operator = require "moonwire.program.cli.operator"
local options = require "moonwire.shared.options"
local text = require "moonwire.shared.text"
local uv = require "luv"
local watch = require "moonwire.program.cli.watch"

local DEFAULT_HTTP_PORT = 27651

---@alias mw.Say fun(level: string, message: string)

---@param flags table the command line
---@param settings table<string, any>
---@return mw.ServeOptions
local function for_node(flags, settings)
  local result = options.for_node("config", settings)
  result.shipped, result.database = config.shipped_mods(), settings.data .. "/world.db"
  result.has_player = flags.command == "host"
  if flags.offline then
    result.host, result.port, result.relay, result.listed, result.advertise = nil, nil, nil, nil, nil
  end
  if result.host and address.is_any(result.host) then
    result.own_host = require("moonwire.program.net.socket").own_host()
  end
  return result
end

---@param node mw.CoreNode
---@param flags table
---@param started table<string, any> the options that it started with
---@param say mw.Say
---@param dry_run boolean
---@return string[] notes
local function reread(node, flags, started, say, dry_run)
  if not flags.config then return {} end
  local ok, settings = pcall(config.resolve, flags)
  if not ok then
    say("error", "the config file was not read again, and nothing was reloaded: " .. tostring(settings))
    error(settings, 0)
  end
  local notes = { flags.config .. (dry_run and " is sound" or " was read again, and is in force") }
  if not dry_run then
    node:call("configure", for_node(flags, settings))
    log.format = settings.log
  end
  for _, key in ipairs(text.sorted_keys(options.server)) do
    local differs = not options.server[key].is_live and json.encode { settings[key] } ~= json.encode { started[key] }
    local too_many = key == "max_players" and (settings[key] or 0) > node:call("status").max_players and not dry_run
    if differs or too_many then
      notes[#notes + 1] = ('"%s" has changed in the config file, which takes a restart'):format(key)
      say("warn", notes[#notes])
    end
  end
  return notes
end

--- Tells the operator how another player can get in.
---@param flags table
---@param serving mw.ServeOptions
---@param listening string the server's address
---@return string
local function join_hint(flags, serving, listening)
  if serving.relay then return '"ctl invite" gives a line for friends to join with' end
  local reachable = assert(address.parse(listening))
  if address.is_any(reachable.host) then reachable.host = serving.own_host or "127.0.0.1" end
  local name = flags.name == "Ben" and "Ada" or "Ben"
  return ("another player joins with: %s join %s --name %s"):format(flags.program, address.show(reachable), name)
end

---@return table
local function load_fleet()
  if not package.preload["moonwire.nats"] then error("this Moonwire was built without -DMOONWIRE_FLEET=ON", 0) end
  return (require "moonwire.program.fleet")
end

---@param flags table the command line
---@param settings table<string, any> from `config.resolve`
---@param on_notice fun(notice: mw.Notice)
---@return mw.CoreNode
---@return string? address
---@return mw.Operate
return function(flags, settings, on_notice)
  core.keep_files_private()
  log.never_block()
  local serving = for_node(flags, settings)
  serving.secret = keys.secret(settings.data .. "/server.key")
  local fleet = not flags.offline and settings.fleet and load_fleet()
  if settings.fleet_name and not settings.fleet then error("--fleet-name needs --fleet", 0) end
  serving.fleet = fleet and (settings.fleet_name or true) or nil
  local start_answering = not flags.offline and control.claim(settings.data)

  local node = core.node()
  local ok, started = pcall(node.call, node, "serve", serving)
  for _, notice in ipairs(node:call "notices" or {}) do
    (ok and on_notice or log.write)(notice)
  end
  if not ok then error(started, 0) end

  ---@type mw.Say
  local function say(level, message)
    loop.deliver_notices()
    on_notice { type = "log", side = "server", level = level, text = message, shown = true }
  end
  loop.add(node, function(notice)
    if notice.type == "failed" then return loop.fail(notice.text) end
    if notice.type == "stop" then return loop.stop(0, notice.text ~= "" and notice.text or nil) end
    if notice.type == "fleet" and fleet then return fleet.obey(node, notice) end
    on_notice(notice)
  end)
  local operate = operator(node, function(dry_run) return reread(node, flags, settings, say, dry_run) end)
  local function start_or_stop(start, ...)
    local works, result = pcall(start, node, ...)
    if works then return result end
    node:call "stop"
    error(result, 0)
  end
  if fleet then
    start_or_stop(fleet.start, settings)
    operate = fleet.wrap(operate)
  end
  if settings.http and not flags.offline then
    local url =
      start_or_stop(require "moonwire.program.http", address.parse(settings.http, DEFAULT_HTTP_PORT), settings.data)
    say("info", ('serving %s; "ctl dashboard" gives the address with its token'):format(url))
  end
  if start_answering then start_answering(operate) end
  if flags.command == "serve" or flags.headless then -- a screen's SIGHUP means that its terminal has gone
    uv.new_signal():start(
      "sighup",
      loop.guard(function()
        operate({ "reread" }, "SIGHUP", function() end)
      end)
    )
  end
  if settings.watch then watch(node, function(message) say("warn", message) end) end
  if started.address then
    say("info", "listening on " .. started.address)
    say("info", join_hint(flags, serving, started.address))
  end
  return node, started.address, operate
end
