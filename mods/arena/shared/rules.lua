--- Moving and shooting. The server runs these rules for players and bots, and a client runs them for its own player.
local level = require "shared.level"
local mw = require "moonwire"

local Fighter, Shot, Pickup = mw.entity "Fighter", mw.entity "Shot", mw.entity "Pickup"

local SPEED, RADIUS, REACH, RESPAWN_S, RESTOCK_S, ROCKET_SPEED = 9, 1, 1.8, 2, 10, 22
local WEAPONS = { beam = { damage = 25, reload_s = 0.45 }, rocket = { damage = 60, reload_s = 0.7 } }
local REFILLS = { health = 50, rockets = 3 }

local rules = {}

--- Each axis moves by itself, so that a fighter slides along a wall.
---@param fighter arena.Fighter
---@param dir Vector
---@param heading number
---@param dt number
function rules.move(fighter, dir, heading, dt)
  if fighter.health == 0 then return end
  fighter.heading = heading
  local step = dir:unit() * (SPEED * dt)
  for _, part in ipairs { mw.vec(step.x, 0), mw.vec(0, step.y) } do
    if level.is_clear(fighter.at + part, RADIUS) then fighter.at = fighter.at + part end
  end
  for _, pickup in ipairs(Pickup:near(fighter.at, REACH, fighter.room)) do
    if mw.now() >= pickup.back_at then
      mw.add(fighter, pickup.kind, REFILLS[pickup.kind])
      pickup.back_at = mw.now() + RESTOCK_S
    end
  end
end

--- Finds the first fighter whom a shot touches, between two distances along its way.
---@param shot arena.Shot
---@param near number
---@param far number
---@return arena.Fighter? victim
---@return number distance
function rules.find_victim(shot, near, far)
  local dir, victim = level.direction(shot.heading), nil
  for fighter in Fighter:each { room = shot.room or mw.none } do
    local along = math.max(near, (fighter.at - shot.from):dot(dir))
    local is_touched = along <= far and fighter.at:distance(shot.from + dir * along) <= RADIUS
    if is_touched and fighter ~= shot.shooter and fighter.health > 0 then
      victim, far = fighter, along
    end
  end
  return victim, far
end

---@param shot arena.Shot
---@param victim arena.Fighter?
---@param distance number
function rules.strike(shot, victim, distance)
  if not victim then return end
  shot.range = distance
  mw.add(victim, "health", -WEAPONS[shot.weapon].damage)
  if victim.health > 0 then return end
  victim.ready_at = mw.now() + RESPAWN_S
  if shot.shooter then mw.add(shot.shooter, "score", 1) end
end

--- A beam hits at once, and hits what its player saw. A rocket is left to the server's tick.
---@param fighter arena.Fighter
---@param weapon "beam"|"rocket"
function rules.fire(fighter, weapon)
  if fighter.health == 0 or mw.now() < fighter.ready_at or weapon == "rocket" and fighter.rockets == 0 then return end
  fighter.ready_at = mw.now() + WEAPONS[weapon].reload_s
  local shot = Shot:spawn {
    room = fighter.room,
    weapon = weapon,
    shooter = fighter,
    from = fighter.at,
    heading = fighter.heading,
    range = level.range(fighter.at, level.direction(fighter.heading)),
    fired_at = mw.now(),
  }
  if weapon == "rocket" then return mw.add(fighter, "rockets", -1) end
  rules.strike(shot, mw.rewind(fighter.owner, function() return rules.find_victim(shot, 0, shot.range) end))
end

--- How far a shot has got by now.
---@param shot arena.Shot
---@return number
function rules.flown(shot)
  if shot.weapon == "beam" then return shot.range end
  return math.min(shot.range, math.max(0, mw.now() - shot.fired_at) * ROCKET_SPEED)
end

mw.handle("move", function(_, msg, dt) rules.move(msg.fighter, msg.dir, msg.heading, dt) end)
mw.handle("fire", function(_, msg) rules.fire(msg.fighter, msg.weapon) end)

return rules
