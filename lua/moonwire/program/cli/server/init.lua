--- Starts the server of `serve` and `host`, with the ways in which an operator reaches it.
local Operator = require "moonwire.program.cli.server.operator"
local ServerConfig = require "moonwire.program.cli.server.config"
local address = require "moonwire.shared.address"
local control = require "moonwire.program.cli.control"
local core = require "moonwire.core"
local keys = require "moonwire.program.base.keys"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local options = require "moonwire.shared.options"
local paths = require "moonwire.shared.paths"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local HOSTING = { none = true, catching_up = true, ready = true }

---@class mw.ServerProcess
---@field node mw.CoreNode
---@field on_notice fun(notice: mw.Notice) shows or logs a notice
---@field address string? where it listens; nil if it is offline
---@field operator mw.Operator
---@field fleet mw.FleetClient?
---@field tokens mw.Tokens? of its dashboard
---@field recent_log mw.RecentLog? for its dashboard
local Server = {}
Server.__index = Server

--- Whether the game runs here, as it does not on a standby, or on a host that must first hear from its own.
---@return boolean
function Server:is_hosting() return HOSTING[self.node:call("status").standby] == true end

---@param notice mw.Notice
function Server:show(notice)
  if self.recent_log then self.recent_log:add(notice) end
  self.on_notice(notice)
end

--- Logs a line of the program's own, after any that the node has waiting.
---@param level string
---@param message string
function Server:say(level, message)
  loop.deliver_notices()
  self:show { type = "log", side = "server", level = level, text = message, shown = true }
end

---@param self mw.ServerProcess
---@param notice mw.Notice
local function receive(self, notice)
  if notice.type == "failed" then return loop.fail(notice.text) end
  if notice.type == "stop" then return loop.stop(0, notice.text ~= "" and notice.text or nil) end
  if notice.type == "fleet" and self.fleet then return self.fleet:perform(notice) end
  self:show(notice)
end

--- If the node cannot start, its log lines go to the log, since no screen will open to show them.
---@param self mw.ServerProcess
---@param serving mw.ServeOptions
local function start_node(self, serving)
  local ok, started = pcall(self.node.call, self.node, "serve", serving)
  for _, notice in ipairs(self.node:call "notices" or {}) do
    if ok then
      receive(self, notice)
    elseif notice.type == "log" or notice.type == "print" then
      log.write(notice)
    end
  end
  if not ok then error(started, 0) end
  self.address = started.address
  loop.add(self.node, function(notice) receive(self, notice) end)
end

--- Gives the server a link for browsers, if it or its relay has a page.
---@param self mw.ServerProcess
---@param settings table<string, any>
local function open_to_browsers(self, settings)
  if settings.web then
    require "moonwire.program.web.serve"(self, settings, require("moonwire.program.net.socket").own_host())
  end
  if not settings.relay then return end
  local relay = assert(address.parse(settings.relay, address.RELAY_PORT))
  require "moonwire.program.net.relay_site"(relay, function(url) self.node:call("web", url, true) end)
end

--- Connects to the fleet and starts the web servers, as far as the settings ask for them.
---@param self mw.ServerProcess
---@param settings table<string, any>
local function start_services(self, settings)
  open_to_browsers(self, settings)
  if self.fleet then self.fleet:connect(settings) end
  if not settings.http then return end
  local at = assert(address.parse(settings.http, address.HTTP_PORT))
  local url = require "moonwire.program.http"(self, at, settings.data)
  self:say("info", ('serving %s; "ctl dashboard" gives the address with its token'):format(url))
end

---@param node mw.CoreNode
---@return mw.FleetClient
local function new_fleet(node)
  local path = system.program_part "fleet.so"
    or text.fail "--fleet needs fleet.so, beside the program or in ../lib/moonwire; -DMOONWIRE_FLEET=ON builds it"
  local open, problem = package.loadlib(path, "luaopen_moonwire_nats")
  package.preload["moonwire.nats"] = open or text.fail("--fleet cannot load its module: %s", problem)
  return require("moonwire.program.fleet").new(node)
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

---@param flags table the command line
---@param settings table<string, any> from `config.resolve`
---@param on_notice fun(notice: mw.Notice)
---@return mw.ServerProcess
return function(flags, settings, on_notice)
  if settings.web then system.require_linux("--web", "use --relay with a relay that has it") end
  if settings.http then system.require_linux("--http", "use ctl") end
  if settings.fleet then system.require_linux("--fleet", "run a fleet's servers on Linux") end
  core.keep_files_private()
  log.never_block()
  local config = ServerConfig.new(flags, settings)
  local serving = config:for_node(settings)
  serving.secret = keys.secret(settings.data .. "/server.key")
  local self = setmetatable({ node = core.node(), on_notice = on_notice }, Server)
  self.recent_log = settings.http and require("moonwire.program.http.recent_log").new()
  self.fleet = not flags.offline and settings.fleet and new_fleet(self.node) or nil
  if settings.fleet_name and not settings.fleet then error("--fleet-name needs --fleet", 0) end
  options.require_web(settings)
  serving.fleet = self.fleet and (settings.fleet_name or true)
  local listener = not flags.offline and control.claim(settings.data)
  if listener then loop.at_reset(function() listener.socket:close() end) end

  start_node(self, serving)
  self.operator = Operator.new(self, config)
  if listener then
    local ok, problem = pcall(start_services, self, settings)
    if not ok then
      self.node:call "stop"
      error(problem, 0)
    end
    control.serve(listener, self.operator)
  end
  -- With a screen, and on Windows, SIGHUP means that the terminal has gone.
  if (flags.command == "serve" or flags.headless) and not paths.is_windows then
    local function reread()
      self.operator:run({ "reread" }, "SIGHUP", function() end)
    end
    uv.new_signal():start("sighup", loop.guard(reread))
  end
  if settings.watch then
    local watch = paths.is_windows and "moonwire.program.cli.server.poll_files" or "moonwire.program.cli.server.watch"
    require(watch)(self.node, function(message) self:say("warn", message) end)
  end
  if self.address and flags.command ~= "join" then self:say("info", "listening on " .. self.address) end
  if self.address and self:is_hosting() then self:say("info", join_hint(flags, serving, self.address)) end
  return self
end
