--- Characters, their lasers and the seeker. There is no code here to pass changes on or to check who sent them:
--- assigning a field replicates it, and `by owner(...)` in the schema does the checking.
local mw = require "moonwire"
local optics = require "shared.optics"

local Character, Laser, Seeker = mw.entity "Character", mw.entity "Laser", mw.entity "Seeker"

local WALKING_SPEED = 14

mw.wording { forbidden = "Only its carrier can operate that." }

mw.on("load", function()
  if not Seeker:get "seeker" then Seeker:spawn({ at = { x = 80, y = 20 } }, "seeker") end
end)

---@param character Entity
local function set_sight(character)
  local sight = mw.settings.sight
  mw.focus(character.owner, sight > 0 and character or nil, sight)
end

---@param player Player
local function remove_character(player)
  local old = Character:get(player.id)
  if old then old:despawn() end
end

--- Gives a player a new character, with a new laser.
---@param player Player
local function respawn(player)
  remove_character(player)
  local at = mw.vec(math.random(5, 30), math.random(5, optics.HEIGHT - 5))
  local character = Character:spawn({ owner = player, at = at, goal = at }, player.id)
  Laser:spawn({ parent = character, target = at + mw.vec(30, 0) }, player.id)
  if mw.settings.sight > 0 then set_sight(character) end
end

mw.on("join", respawn)
mw.on("leave", remove_character)
mw.on("setting", function()
  for character in Character:each() do
    set_sight(character)
  end
end)

mw.command("/respawn", { help = "Start again with a new character and laser." }, function(player)
  if not player then return mw.deny("invalid", "Only a player can do that.") end
  respawn(player)
end)

mw.handle("walk", function(_, msg) msg.character.goal = optics.on_field(msg.goal) end)
mw.handle("aim", function(_, msg) msg.laser.target = optics.on_field(msg.target) end)
mw.handle("tune", function(_, msg) msg.seeker.code = msg.code end)
mw.handle("operate", function(_, msg)
  for _, field in ipairs { "on", "code", "power" } do
    if msg[field] ~= nil then msg.laser[field] = msg[field] end
  end
end)

---@param character table
---@param dt number
local function walk(character, dt)
  local way = character.goal - character.at
  character.at = optics.on_field(character.at + way:unit() * math.min(way:length(), WALKING_SPEED * dt))
end

---@param seeker designator.Seeker
local function seek(seeker)
  local lock = seeker.lock
  if seeker.state == "tracking" and not (lock and optics.can_track(seeker, lock)) then
    if lock then seeker.bearing = optics.bearing(lock.target - seeker.at) end
    seeker.state, seeker.since, seeker.lock = "searching", mw.now(), nil
  end
  for laser in Laser:each { on = true } do
    if seeker.state == "searching" and optics.finds(seeker, laser, mw.now()) then
      seeker.bearing = optics.sweep(seeker, mw.now())
      seeker.state, seeker.since, seeker.lock = "tracking", mw.now(), laser
    end
  end
end

mw.on("tick", function(dt)
  for character in Character:each() do
    walk(character, dt)
  end
  for seeker in Seeker:each() do
    seek(seeker)
  end
end)
