--- `mw.game`: the functions that an embedding game has registered. Any other name reads nil, so a mod can test for one.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"

local wrappers = {} ---@type table<string, function>

--- In a preflight the server cannot know which functions the player's game has, so every function exists.
---@param name any
---@return function?
local function find(_, name)
  if not mod.is_preflight and not mod.node("game_functions")[name] then return nil end
  wrappers[name] = wrappers[name]
    or function(...)
      plain.encode(("mw.game.%s's argument"):format(name), ...) -- so that the error names it
      return mod.node("game", name, ...)
    end
  return wrappers[name]
end

mod.mw.game = setmetatable({}, {
  __index = find,
  __newindex = function() error("only the game adds to mw.game", 0) end,
  __pairs = function()
    local all = {}
    for name in pairs(mod.node "game_functions" or {}) do
      all[name] = find(nil, name)
    end
    return next, all
  end,
  __metatable = "mw.game",
})
