--- A job that turns an error into a spec. It finds the error in a replay, and leaves out the events that do not matter.
--- Then it writes the rest as a spec, and leaves out more for as long as that, run in the harness, fails the same way.
local Player = require "moonwire.program.rehearsal.player"
local SpecText = require "moonwire.program.rehearsal.spec_text"
local error_text = require "moonwire.node.base.error_text"
local harness = require "moonwire.program.harness"
local reduce = require "moonwire.program.rehearsal.reduce"

--- The processor's time for each stage: finding the error, reducing the events, and reducing the spec.
local STAGE_S = 40

--- An error may need a throw of the dice, so a replay or a spec is tried with up to this many seeds.
local MAX_SEEDS = 20

--- Finds a segment and a seed with which the error comes. The segment in which it did happen is tried first.
---@param player mw.RecordingPlayer
---@return integer number
---@return mw.ReplayOptions
---@return mw.ReplayResult
local function find_error(player)
  local header, numbers, deadline = player.header, {}, os.clock() + STAGE_S
  for number = #header.segments, 1, -1 do
    table.insert(numbers, header.segments[number].has_error and 1 or #numbers + 1, number)
  end
  for seed = 1, MAX_SEEDS do
    for _, number in ipairs(os.clock() < deadline and numbers or {}) do
      local options = { version = header.version, wanted = header.wanted, seed = seed }
      local ok, result = pcall(player.play, player, number, options)
      if ok and result.found then return number, options, result end
    end
  end
  error(
    "no replay of the recording raises it. It may be older than the recording, or depend on a web request, a fleet, "
      .. "the very text that a player typed, a task that was already waiting, or rare luck",
    0
  )
end

--- Returns the result of a replay that has as few events as still raise the error, with its scene.
---@param player mw.RecordingPlayer
---@return table
local function reduce_events(player)
  local number, options, result = find_error(player) ---@type integer, table, table
  player.header.wanted.shape = result.found.shape -- from here on, any typed text that it quotes is scrambled
  local count, deadline = result.found.reached, os.clock() + STAGE_S
  local function play(events)
    local marks = {}
    for event = 1, count do
      marks[event] = "-"
    end
    for _, event in ipairs(events) do
      marks[event] = "+"
    end
    options.skipped = table.concat(marks) .. ("-"):rep(1 << 16)
    return player:play(number, options)
  end
  local all, own, not_inputs = {}, {}, {}
  for event = 1, count do
    all[event] = event
    own[#own + 1] = result.player_of[event] == result.player_of[count] and event or nil
    not_inputs[#not_inputs + 1] = (event == count or not result.kinds[result.kind_of[event]].is_input) and event or nil
  end
  local function fails(events) return play(events).found ~= nil end
  local events = fails { count } and { count } or fails(own) and own or fails(not_inputs) and not_inputs or all
  events, options.describes = reduce(events, fails, deadline), true
  return play(events)
end

--- Runs a spec's text against the builds of its scene, and returns whether it fails with that error.
---@param source string
---@param scene mw.Scene
---@param header mw.ExportHeader
---@return boolean
local function raises(source, scene, header)
  local test, world = harness { mods = header.serving.dir, shipped = header.serving.shipped }, nil
  local start = test.server
  function test.server(options) ---@diagnostic disable-line: duplicate-set-field
    options.files = scene.code
    local server = start(options)
    world = server.world
    return server
  end
  local globals = { require = function() return test end, it = function(_, body) body() end }
  globals.assert = { same = function() end } -- the harness raises the error itself
  local ok, problem = pcall(load(source, "=spec", "t", globals) or error)
  for _, member in ipairs(world and world.members or {}) do
    member.node:close()
  end
  local fault = not ok and tostring(problem):match "script error on the server: (.*)"
  return fault and error_text.is_repeat(fault:gsub(" %(in [^\n]*%)", "", 1), header.wanted) or false
end

--- Blanks out each stored or kept text that the error does not depend on, since it may be private.
---@param items mw.SpecItem[]
---@param fails fun(items: mw.SpecItem[]): boolean
---@return boolean quotes_state some such text remains
local function blank_texts(items, fails)
  local quotes_state, deadline = false, os.clock() + STAGE_S
  for _, item in ipairs(items) do
    if SpecText.has_private_text(item) then
      item.is_blanked = true
      item.is_blanked = os.clock() < deadline and fails(items)
      quotes_state = quotes_state or not item.is_blanked
    end
  end
  return quotes_state
end

---@param header mw.ExportHeader
---@param next_part fun(): integer?, string?
---@return {spec: string, mod: string, quotes_state: boolean} mod is the outermost that the error passed through
return function(header, next_part)
  local result, wanted = reduce_events(Player.new(header, next_part)), assert(header.wanted)
  local scene, deadline = result.scene, os.clock() + STAGE_S
  local spec = SpecText.new(scene, wanted, result.errors)
  local function fails(items) return raises(spec:write(items), scene, header) end
  for seed = 1, MAX_SEEDS do
    spec.seed = seed
    for _, items in ipairs(os.clock() < deadline and { spec:list_items(false), spec:list_items(true) } or {}) do
      if fails(items) then
        local needed = reduce(items, fails, os.clock() + STAGE_S)
        local quotes_state = blank_texts(needed, fails)
        return { spec = spec:write(needed), mod = wanted.mods[#wanted.mods], quotes_state = quotes_state }
      end
    end
  end
  error(
    "a replay raises it, but the harness does not. It may depend on exact timing, or on more state than a spec sets up",
    0
  )
end
