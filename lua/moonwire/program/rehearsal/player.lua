--- Plays the segments of an exported recording, each time on a new node that has no socket, no files and no fleet, and
--- whose web requests go nowhere.
local core = require "moonwire.core"
local on_close = require "moonwire.shared.on_close"

local NS_PER_S = 1000000000

local UNREACHABLE = { outcome = "unreachable", problem = "a rehearsal has no network" }

---@class mw.RecordingPlayer
---@field header mw.ExportHeader
---@field parts {scope: integer, bytes: string}[]
local Player = {}
Player.__index = Player

---@param header mw.ExportHeader
---@param next_part fun(): integer?, string?
---@return mw.RecordingPlayer
function Player.new(header, next_part)
  local parts = {}
  for scope, bytes in next_part do
    parts[#parts + 1] = { scope = scope, bytes = bytes }
  end
  return setmetatable({ header = header, parts = parts }, Player)
end

--- Makes a server whose own clock reads what the recorded one's did, since mods may have kept such times.
---@param serving table
---@param realtime_s number
---@return mw.CoreNode
---@return integer now_ns
local function start_node(serving, realtime_s)
  local node, options =
    core.node(), { empty = true, virtual_clock = true, stubs_fetch = true, max_players = 4000, seed = 1 }
  for key, value in pairs(serving) do
    options[key] = value
  end
  node:call("serve", options)
  local now_ns = NS_PER_S * (1 + math.ceil(realtime_s))
  node:update(NS_PER_S)
  node:update(now_ns)
  return node, now_ns
end

--- Plays one segment. Raises if its mods cannot start.
---@param number integer
---@param options mw.ReplayOptions
---@return mw.ReplayResult|{found: mw.ReplayedError?, scene: mw.Scene?}
function Player:play(number, options)
  local node, start_ns = start_node(self.header.serving, self.header.segments[number].realtime_s)
  local _ <close> = on_close(function() node:close() end)
  for _, part in ipairs(self.parts) do
    if part.scope == 0 or part.scope == number or part.scope <= -number then node:call("replay", "add", part.bytes) end
  end
  node:call("replay", "start", options)
  local ticks, hz = 0, self.header.serving.tick_hz
  while not node:call("replay", "step") do
    ticks = ticks + 1
    local _, has_notices = node:update(start_ns + (ticks * NS_PER_S + hz - 1) // hz)
    for _, notice in ipairs(has_notices and node:call "notices" or {}) do
      if notice.type == "fetch" then node:call("fetched", notice.number, UNREACHABLE) end
    end
  end
  return node:call("replay", "result")
end

return Player
