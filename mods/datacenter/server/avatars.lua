--- The players on the floor: walking, carrying, and the racks that they have locked.
local actions = require "server.actions"
local mw = require "moonwire"
local rules = require "shared.rules"

local Avatar, Rack = mw.entity "Avatar", mw.entity "Rack"

local SPEED, SILENCE_S, USE_S, LOOKS = 7, 10, 30, 6

local avatars = {}

--- Picks an avatar's look. A player gets the same one at each visit, unless somebody here already has it.
---@param player Player
---@return integer
local function choose_look(player)
  for offset = 0, LOOKS - 1 do
    local look = (player.id + offset - 1) % LOOKS + 1
    if not Avatar:first { look = look } then return look end
  end
  return 1
end

--- Records that a player is active, and gives them an avatar if they have none.
---@param player Player
---@return table
function avatars.hear(player)
  local door = { x = 1.5, y = 1.5 + player.id % 4 * 2 }
  local avatar = Avatar:get(player.id)
    or Avatar:spawn({ owner = player, at = door, goal = door, look = choose_look(player) }, player.id)
  avatar.heard = mw.realtime()
  return avatar
end

---@param player Player
local function finish(player)
  for rack in Rack:each { user = player } do
    rack.user = nil
  end
end

--- Removes a player's avatar. An item that it carries is not lost, since carrying never takes it out of the stock.
---@param player Player
local function remove(player)
  finish(player)
  local avatar = Avatar:get(player.id)
  if avatar then avatar:despawn() end
end

--- Refuses a rack that somebody else is using. If the player is using it, their time-out starts again.
---@param player Player
---@param rack datacenter.Rack
---@return Denial?
function avatars.reach(player, rack)
  if rack.user == player then mw.schedule("timeout", player, USE_S) end
  if rack.user and rack.user ~= player then return mw.deny("in-use", rack.user.name .. " is using that rack.") end
end

--- Uses up what a player carries.
---@param player Player
---@param ... string what it may be
---@return string? item
---@return Denial? denial
function avatars.take(player, ...)
  local avatar, stock = avatars.hear(player), mw.copy(actions.company().stock)
  for _, item in ipairs { ... } do
    if avatar.carrying == item and stock[item] > 0 then
      stock[item] = stock[item] - 1
      actions.company().stock, avatar.carrying = stock, nil
      return item
    end
  end
  return nil, mw.deny("hands", ("Pick up a %s from the stock first."):format(table.concat({ ... }, " or ")))
end

mw.on("ready", avatars.hear)
mw.on("leave", remove)
mw.on("timeout", finish)

mw.on("restored", function()
  for avatar in Avatar:each() do
    local at = rules.on_floor(avatar.at, actions.company().rooms)
    avatar.at, avatar.goal, avatar.carrying = at, at, nil
  end
end)

mw.handle("walk", function(player, msg)
  local avatar = avatars.hear(player)
  if msg.goal and not mw.pause() then avatar.goal = rules.on_floor(msg.goal, actions.company().rooms) end
end)

actions.define("carry", 0, function(player, msg)
  avatars.hear(player).carrying = msg.item
  if msg.item and Avatar:count { carrying = msg.item } > actions.company().stock[msg.item] then
    return mw.deny("stock", ("There is no spare %s; buy one."):format(msg.item))
  end
end)

actions.define("use", 0, function(player, msg)
  finish(player)
  if not msg.rack then return end
  local denial = avatars.reach(player, msg.rack)
  if denial then return denial end
  msg.rack.user = player
  avatars.hear(player).goal = rules.on_floor({ x = msg.rack.x + 0.5, y = msg.rack.y + 1.5 }, actions.company().rooms)
  mw.schedule("timeout", player, USE_S)
end)

---@param avatar table
---@param dt number
local function move(avatar, dt)
  local way = avatar.goal - avatar.at
  local walking = way:length() > 0.02
  if walking and dt > 0 then
    avatar.at = rules.towards(avatar.at, avatar.goal, SPEED * dt)
    avatar.facing = math.abs(way.x) > math.abs(way.y) and (way.x > 0 and "east" or "west")
      or (way.y > 0 and "south" or "north")
  end
  local working = not walking and Rack:first { user = avatar.owner }
  avatar.state = working and "working" or avatar.carrying and "carrying" or walking and "walking" or "idle"
end

mw.on("tick", function(dt)
  for avatar in Avatar:each() do
    if mw.realtime() - avatar.heard >= SILENCE_S then
      remove(avatar.owner)
    else
      move(avatar, dt)
    end
  end
end)

return avatars
