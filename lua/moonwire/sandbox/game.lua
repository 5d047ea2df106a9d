--- `mw.game`: the functions that an embedding game has registered. Any other name reads nil, so a mod can test for one.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"

local made = {} ---@type table<string, function>

--- A server that rehearses a client's script cannot know the player's game, so there every function exists.
---@param name any
---@return function?
local function find(_, name)
  if not mod.rehearsal and not mod.node("game_functions")[name] then return nil end
  made[name] = made[name]
    or function(...)
      plain.encode(("mw.game.%s's argument"):format(name), ...) -- so that the error names it
      return mod.node("game", name, ...)
    end
  return made[name]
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
