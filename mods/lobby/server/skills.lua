--- Each player's skill in each mode: an Elo rating, unless the game sets it.
local mw = require "moonwire"

local FIRST_SKILL, MAX_SKILL, MAX_CHANGE, SCALE = 1000, 1000000, 32, 400

local skills = {}

---@alias lobby.Skills table<string, {skill: integer, changes: integer}> by mode

---@param player Player
---@return lobby.Skills
function skills.all(player) return mw.store.get(player.id) or {} end

---@param player Player
---@param mode string
---@return integer
function skills.get(player, mode) return (skills.all(player)[mode] or { skill = FIRST_SKILL }).skill end

---@param player Player
---@param mode string
---@param skill number
function skills.set(player, mode, skill)
  assert(
    type(mode) == "string" and type(skill) == "number",
    "lobby.set_skill takes a player, a mode's name and a number"
  )
  assert(math.abs(skill) <= MAX_SKILL, "a skill is at most a million from zero")
  local all = skills.all(player)
  all[mode] = { skill = math.floor(skill + 0.5), changes = (all[mode] or { changes = 0 }).changes + 1 }
  mw.store.set(player.id, all)
end

--- Takes in the skills that a player brings from another server. Of two for one mode, the longer history counts.
---@param player Player
---@param brought lobby.Skills
function skills.merge(player, brought)
  local all = skills.all(player)
  for mode, entry in pairs(brought) do
    if not all[mode] or all[mode].changes <= entry.changes then all[mode] = entry end
  end
  if next(all) then mw.store.set(player.id, all) end
end

---@param players Player[]
---@param mode string
---@return number
function skills.mean(players, mode)
  local sum = 0
  for _, player in ipairs(players) do
    sum = sum + skills.get(player, mode)
  end
  return players[1] and sum / #players or FIRST_SKILL
end

--- Moves a player's skill by how far the result is from their team's chance of winning, if the match is rated.
---@param seat lobby.Seat
---@param has_won boolean
function skills.rate(seat, has_won)
  local match, player =
    seat.parent, --[[@as lobby.Match]]
    assert(seat.owner)
  local own, odds = match.skills[seat.team], 0
  if not own then return end
  for _, skill in ipairs(match.skills) do
    odds = odds + 10 ^ ((skill - own) / SCALE)
  end
  local skill = skills.get(player, match.mode) + MAX_CHANGE * ((has_won and 1 or 0) - 1 / odds)
  skills.set(player, match.mode, math.max(-MAX_SKILL, math.min(MAX_SKILL, skill)))
end

mw.on("forgotten", function(player) mw.store.delete(player.id) end)

return skills
