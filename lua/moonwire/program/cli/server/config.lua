--- Gives a server's node its options, at the start and again when the config file is reread.
local address = require "moonwire.shared.address"
local config = require "moonwire.program.cli.config"
local json = require "moonwire.program.base.json"
local log = require "moonwire.program.base.log"
local lua_text = require "moonwire.shared.lua_text"
local options = require "moonwire.shared.options"
local text = require "moonwire.text"

---@class mw.ServerConfig
---@field flags table the command line
---@field at_start table<string, any> the settings that the server started with
---@field current table<string, any> those of the last time that the file was read
local ServerConfig = {}
ServerConfig.__index = ServerConfig

---@param flags table
---@param settings table<string, any>
---@return mw.ServerConfig
function ServerConfig.new(flags, settings)
  return setmetatable({ flags = flags, at_start = settings, current = settings }, ServerConfig)
end

---@param settings table<string, any>
---@return mw.ServeOptions
function ServerConfig:for_node(settings)
  local result = options.for_node("config", settings)
  result.shipped, result.database = config.shipped_mods(), settings.data .. "/world.db"
  result.has_player, result.has_program = self.flags.command ~= "serve", true
  result.reclaim, result.player_secret = self.flags.reclaim, self.flags.player_secret
  if result.standby_for and self.flags.command == "host" then
    error('"standby_for" is for serve; a player uses join --standby', 0)
  end
  if self.flags.offline then
    result.host, result.port, result.relay, result.listed, result.advertise = nil, nil, nil, nil, nil
  end
  if result.host and address.is_any(result.host) then
    result.own_host = require("moonwire.program.net.socket").own_host()
  end
  return result
end

--- Whether the config file, if there is one, still says what it did when it was last read.
---@return boolean
function ServerConfig:is_file_in_force()
  local ok, settings = pcall(config.resolve, self.flags)
  return not self.flags.config or ok and lua_text.value(settings) == lua_text.value(self.current)
end

--- Reads the config file again, and applies its live options. Raises if the file has a fault, and changes nothing.
---@param server mw.ServerProcess
---@param dry_run boolean? only checks the file
---@return string[] notes for the operator, such as which changes need a restart
function ServerConfig:reread(server, dry_run)
  if not self.flags.config then return {} end
  local ok, settings = pcall(config.resolve, self.flags)
  if not ok then
    server:say("error", "the config file was not read again, and nothing was reloaded: " .. tostring(settings))
    error(settings, 0)
  end
  local notes = { self.flags.config .. (dry_run and " is sound" or " was read again, and is in force") }
  if not dry_run then
    server.node:call("configure", self:for_node(settings))
    log.set_format(settings.log)
    self.current = settings
  end
  for _, key in ipairs(text.sorted_keys(options.server)) do
    local value = settings[key]
    local differs = not options.server[key].is_live and json.encode { value } ~= json.encode { self.at_start[key] }
    local exceeds_socket = key == "max_players"
      and not dry_run
      and (value or 0) > server.node:call("status").max_players
    if differs or exceeds_socket then
      notes[#notes + 1] = ('"%s" has changed in the config file, which takes a restart'):format(key)
      server:say("warn", notes[#notes])
    end
  end
  return notes
end

return ServerConfig
