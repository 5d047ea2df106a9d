--- Each cab's radio. A crew hear each other, and the crews of the other cabs that are tuned to the same channel.
local mw = require "moonwire"

local crew = mw.import "crew"
local Vehicle = mw.entity "Vehicle"

--- `players` is the set of those who have a route, so that one who leaves a cab can lose it.
local routed = mw.keep("radio", { players = {} })

local function tune()
  local listeners, by_channel = {}, {}
  for loco in Vehicle:each { kind = "loco" } do
    local party = by_channel[loco.radio] or {}
    by_channel[loco.radio] = loco.radio > 0 and party or nil
    for _, player in ipairs(crew.members(loco)) do
      party[#party + 1], listeners[player] = player, party
    end
  end
  for player in pairs(routed.players) do
    if not listeners[player] then mw.voice(player, nil) end
  end
  routed.players = {}
  for player, party in pairs(listeners) do
    mw.voice(player, party)
    routed.players[player] = true
  end
end

for _, event in ipairs { "load", "restored", "crew.claimed", "crew.released" } do
  mw.on(event, tune)
end

-- A crew's place is held while they are away, but their route is not.
mw.on("join", function(player)
  if routed.players[player] then tune() end
end)

return tune
