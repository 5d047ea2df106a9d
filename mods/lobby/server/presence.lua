--- What happens when a player drops out. Their seat in a match that is being played is kept for a while, and with it
--- their place in their party. All else ends at once.
local matches = require "server.matches"
local mw = require "moonwire"
local parties = require "server.parties"
local seats = require "server.seats"
local tickets = require "server.tickets"

local GONE_FOR_GOOD = { kicked = true, banned = true, moved = true }

---@param player Player
---@param is_quiet boolean?
local function forget(player, is_quiet)
  parties.leave(player, is_quiet)
  matches.leave { player }
end

mw.on("leave", function(player, why)
  tickets.cancel(tickets.of(player), mw.t("away", { who = player }))
  local match, seat = seats.find(player)
  if not match or match.phase ~= "playing" or GONE_FOR_GOOD[why] then return forget(player, why == "moved") end
  seat.is_away = true
  seats.tell(match, mw.t("dropped", { who = player, count = math.ceil(mw.settings.hold) }))
  mw.schedule("seat lapses", seat, mw.settings.hold)
end)

mw.on("join", function(player)
  local match, seat = seats.find(player)
  if not match then return end
  seat.is_away = false
  mw.schedule("seat lapses", seat, nil)
  mw.place(player, match)
  seats.tell(match, mw.t("returned", { who = player }))
end)

mw.on("seat lapses", function(seat)
  if seat.exists then forget(seat.owner) end
end)
