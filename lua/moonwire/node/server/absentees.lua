--- Keeps a player's place in their room while they are away, and gives it up after a while.
local atomically = require "moonwire.node.base.atomically"
local rooms = require "moonwire.sys.rooms"
local time = require "moonwire.sys.time"

local KEPT_S, LOOK_EVERY_S = 120, 5

---@class mw.Absentees
---@field since table<table, number> by occupant: the real time at which its player was first found to be away
---@field looked_at number
local Absentees = {}
Absentees.__index = Absentees

---@return mw.Absentees
function Absentees.new() return setmetatable({ since = {}, looked_at = 0 }, Absentees) end

function Absentees:tick()
  local now = time.realtime()
  if now < self.looked_at + LOOK_EVERY_S then return end
  local since, lapsed = {}, {}
  for _, occupant in ipairs(rooms.idle_occupants()) do
    since[occupant] = self.since[occupant] or now
    lapsed[#lapsed + 1] = now - since[occupant] >= KEPT_S and occupant or nil
  end
  self.since, self.looked_at = since, now
  if not lapsed[1] then return end
  atomically(function()
    for _, occupant in ipairs(lapsed) do
      occupant:despawn()
    end
  end)
end

return Absentees
