--- `mw.game`: the functions that an embedding game has registered. Any other name reads nil, so a mod can test for one.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local transaction = require "moonwire.sys.transaction"

--- More than the predictions that a client can have at once.
local MEMO_SLOTS = 512

local wrappers = {} ---@type table<string, function>

--- For each recent prediction, by its serial modulo MEMO_SLOTS: its calls' encoded results, by name and arguments.
local memos = {} ---@type table<integer, {serial: integer, results: table<string, string>}>
local has_results = {} ---@type table<string, true> the functions that have returned something to a prediction

--- Calls a function for a prediction. What a game does is never undone, so a rerun must not play a sound again. It gets
--- the result of the same call in an earlier run. Failing that it calls only a function that answers questions.
---@param name string
---@param arguments string encoded
---@return any ...
local function call_once(name, arguments)
  local serial, is_rerun = transaction.prediction() ---@cast serial integer
  local slot, call = serial % MEMO_SLOTS, name .. "\0" .. arguments
  if not memos[slot] or memos[slot].serial ~= serial then memos[slot] = { serial = serial, results = {} } end
  local results = memos[slot].results
  if not is_rerun or (not results[call] and has_results[name]) then
    local result = mod.node("game", name, plain.decode(arguments))
    results[call], has_results[name] = plain.encode("result", result), has_results[name] or result ~= nil or nil
  end
  return results[call] and plain.decode(results[call])
end

--- In a preflight the server cannot know which functions the player's game has, so every function exists.
---@param name any
---@return function?
local function find(_, name)
  if not mod.is_preflight and not mod.node("game_functions")[name] then return nil end
  wrappers[name] = wrappers[name]
    or function(...)
      local arguments = plain.encode(("mw.game.%s's argument"):format(name), ...) -- here, so that an error names it
      if transaction.prediction() then return call_once(name, arguments) end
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
