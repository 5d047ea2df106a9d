--- Tells a player who is with them and who is against them, since the game may show them nothing.
local mw = require "moonwire"

local MAX_NAMED = 8

local sides = {}

---@param names string[]
---@return Text
local function list(names)
  local named = table.concat(names, ", ", 1, math.min(#names, MAX_NAMED))
  return #names > MAX_NAMED and mw.t("and_more", { names = named, more = #names - MAX_NAMED }) or named
end

---@param seat lobby.Seat
---@param teams Player[][]
function sides.introduce(seat, teams)
  if not teams[seat.team] then return end
  local player, own, others = assert(seat.owner), {}, {}
  for team, players in ipairs(teams) do
    for _, other in ipairs(players) do
      if other ~= player then table.insert(team == seat.team and own or others, other.name) end
    end
  end
  if not teams[2] then
    if own[1] then player:tell(mw.t("also_playing", { names = list(own) }), "green") end
    return
  end
  local text = mw.t("your_team", { team = seat.team })
  if own[1] then text = text .. " " .. mw.t("with_you", { names = list(own) }) end
  if others[1] then text = text .. " " .. mw.t("against_you", { names = list(others) }) end
  player:tell(text, "green")
end

return sides
