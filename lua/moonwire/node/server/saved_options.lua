--- The values of the options that are declared `is_saved`, which an operator can change with `ctl`.
--- A value from a flag or the config file comes first, then one that an operator saved, and then the default.
local options = require "moonwire.shared.options"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

---@class mw.SavedOptions
---@field password mw.Password takes the option "password", since only a hash of that may be kept
---@field values table<string, any> the other options in force, by key
---@field overridden table<string, boolean> by key: whether it came from a flag or the config file
---@field revision integer counts the changes
local SavedOptions = {}
SavedOptions.__index = SavedOptions

---@param server mw.Server
---@return mw.SavedOptions
function SavedOptions.new(server)
  return setmetatable({ password = server.password, values = {}, overridden = {}, revision = 0 }, SavedOptions)
end

---@param key string
---@param value any
local function require_valid(key, value)
  local problem = options.server[key].check(value)
  if problem then text.fail("%s %s", key, problem) end
end

---@param self mw.SavedOptions
---@param option mw.Option
---@param value any from a flag or the config file, or nil
local function load_option(self, option, value)
  local key = option.key
  if value ~= nil then require_valid(key, value) end
  self.overridden[key] = value ~= nil
  if key == "password" then return self.password:set(value, false) end
  if value == nil then value = sql.fact(key) end
  if value == nil then value = option.default end
  self.values[key] = value
end

--- Applies the host's options: all of them at the first call, and after that only those that are declared `is_live`.
---@param given mw.ServeOptions
function SavedOptions:configure(given)
  local is_first = self.revision == 0
  self.revision = self.revision + 1
  for _, option in ipairs(options.of "config") do
    if option.is_saved and (is_first or option.is_live) then
      load_option(self, option, given[option.node_key or option.key])
    end
  end
end

--- Has the next `configure` count as the first, because the database is another.
function SavedOptions:reset() self.revision = 0 end

--- Changes an option for an operator, and saves it.
---@param key string
---@param value any
function SavedOptions:save(key, value)
  require_valid(key, value)
  self.revision = self.revision + 1
  if key == "password" then return self.password:set(value, true) end
  self.values[key] = value
  sql.set_fact(key, value)
end

return SavedOptions
