--- `mw.settings`. The core keeps a mod's settings as the one row, with key 0, of a table of their own.
local mod = require "moonwire.sandbox.mod"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

local settings = {}

---@param name any
---@return integer
local function settings_table(name)
  return mod.settings or text.fail('there is no setting "%s": a client-only mod has no schema', name)
end

--- Leaves the secrets out, so that a script which sends or lists all its settings does not give one away.
---@return table<string, any>
function settings.all()
  local all = {}
  for _, name in ipairs(mod.setting_names) do
    if not mod.secrets[name] then all[name] = mod.mw.settings[name] end
  end
  return all
end

--- A client reads the defaults until it has the server's values, and so does a preflight.
mod.mw.settings = setmetatable({}, {
  __metatable = "settings",
  __pairs = function() return next, settings.all() end,
  __index = function(_, name)
    local id = settings_table(name)
    local default, row = world.default(id, name), not mod.is_preflight and world.get(id, 0)
    if not row then return default end
    if not mod.secrets[name] or mod.side == "client" then return row[name] end
    local value = mod.node("secret", mod.secrets[name], row[name])
    return value ~= "" and value or default
  end,
  __newindex = function(_, name, value)
    if mod.side == "client" then error("only the server changes settings; send a request", 0) end
    if mod.secrets[name] then text.fail('"%s" is secret, so only the operator sets it, with "ctl set"', name) end
    world.get(settings_table(name), 0)[name] = value
  end,
})

return settings
