--- A bot wanders, turns towards the nearest fighter in sight, and fires. It acts only through the players' rules.
local level = require "shared.level"
local mw = require "moonwire"
local rules = require "shared.rules"

local Fighter = mw.entity "Fighter"

local SIGHT, TURN_PER_S, WOBBLE, SHOTS_PER_S, SWERVES_PER_S = 20, 180, 10, 1.2, 0.6

---@param bot arena.Fighter
---@return arena.Fighter?
local function find_enemy(bot)
  for _, other in ipairs(Fighter:near(bot.at, SIGHT, bot.room)) do
    if other ~= bot and other.health > 0 and level.is_in_sight(bot.at, other.at) then return other end
  end
end

---@param bot arena.Fighter
---@param dt number
return function(bot, dt)
  if bot.course:length() == 0 or level.range(bot.at, bot.course) < 2 or math.random() < SWERVES_PER_S * dt then
    bot.course = (mw.vec(math.random() * level.WIDTH, math.random() * level.HEIGHT) - bot.at):unit()
  end
  local enemy = find_enemy(bot)
  local wanted = enemy and level.heading(enemy.at - bot.at) + math.random(-WOBBLE, WOBBLE) or level.heading(bot.course)
  local off = (wanted - bot.heading + 180) % 360 - 180
  local turn = math.max(-TURN_PER_S * dt, math.min(TURN_PER_S * dt, off))
  rules.move(bot, bot.course, (bot.heading + turn) % 360, dt)
  if enemy and math.abs(off) < 2 * WOBBLE and math.random() < SHOTS_PER_S * dt then
    rules.fire(bot, bot.rockets > 0 and "rocket" or "beam")
  end
end
