--- The panels. None of them shows while the player's match is being played.
local finding = require "client.finding"
local mw = require "moonwire"
local party = require "client.party"
local room = require "client.room"

local Match = mw.entity "Match"

mw.ui.panel(mw.t "lobby", function()
  local match = Match:first()
  if not match then return finding() end
  if match.phase ~= "playing" then return room(match) end
end)

mw.ui.panel(mw.t "party", function()
  if not Match:first { phase = "playing" } then return party() end
end)
