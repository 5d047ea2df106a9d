--- Things on a plain, of which some move each tick. Players see all of them, a fixed tenth, or those within a radius.
local audit = require "server.audit"
local mw = require "moonwire"

local GROUPS, SPAWNS_PER_TICK, REACH = 10, 400, 4096

local Thing = mw.entity "Thing"
local floor, log, random = math.floor, math.log, math.random

local world =
  mw.keep("world", { things = {}, count = 0, avatars = {}, groups = {}, moving = 0, style = "plain", inputs = 0 })
local things = world.things

local function spawn_anywhere()
  local x, y = (random() * 2 - 1) * world.reach, (random() * 2 - 1) * world.reach
  things[#things + 1] = Thing:spawn { at = { x = x, y = y, z = 0 } }
  return things[#things]
end

--- The two ways in which authors move a thing.
local styles = {}

function styles.plain(thing, dx, dy)
  local at = thing.at
  thing.at = { x = at.x + dx, y = at.y + dy, z = at.z + random() * 2 - 1 }
  thing.yaw = thing.yaw + random() * 2 - 1
end

function styles.vector(thing, dx, dy)
  thing.at = thing.at + mw.vec(dx, dy, random() * 2 - 1)
  thing.yaw = thing.yaw + random() * 2 - 1
end

local function move(thing, dx, dy) styles[world.style](thing, dx, dy) end

-- Each of the first `count` things moves with the chance `world.moving`. The gaps between those that do are geometric.
mw.on("tick", function()
  if world.moving == 0 then return end
  local number, count, scale = 0, world.count, 1 / log(1 - world.moving)
  while true do
    number = number + 1 + floor(log(1 - random()) * scale)
    if number > count then break end
    move(things[number], random() * 2 - 1, random() * 2 - 1)
  end
end)

mw.handle("walk", function(player, msg)
  world.inputs = world.inputs + 1
  if world.moving > 0 then move(world.avatars[player], msg.x, msg.y) end
end)

mw.on("join", function(player)
  if not world.radius then return end
  world.avatars[player] = spawn_anywhere()
  mw.focus(player, world.avatars[player], world.radius)
end)

--- `far` more things lie beyond the others, where they neither move nor are seen.
mw.command("/populate <count:int> [seen:int] [far:int]", { by = "host" }, function(_, args)
  world.reach = args.far and REACH / 2 or REACH
  world.radius = args.seen and 2 * world.reach * math.sqrt(args.seen / args.count / math.pi)
  for index = 1, args.count + (args.far or 0) do
    if index <= args.count then
      spawn_anywhere()
    else
      Thing:spawn {
        at = { x = REACH - random() * (REACH - world.reach - world.radius) / 2, y = (random() * 2 - 1) * REACH, z = 0 },
      }
    end
    if index % SPAWNS_PER_TICK == 0 then mw.sleep(0) end
  end
  world.count = args.count
  print "populated"
end)

mw.command("/group", { by = "host" }, function()
  local groups = {}
  for index, player in ipairs(mw.players()) do
    local group = index % GROUPS
    groups[group], world.groups[player] = groups[group] or {}, group
    table.insert(groups[group], player)
  end
  for index = 1, world.count do
    local thing = things[index]
    world.groups[thing] = index % GROUPS
    mw.show(thing, groups[index % GROUPS] or {})
  end
end)

mw.command("/move <percent:int>", { by = "host" }, function(_, args) world.moving = args.percent / 100 end)
mw.command("/style <name>", { by = "host" }, function(_, args) world.style = args.name end)
mw.command("/inputs", { by = "host" }, function() return tostring(world.inputs) end)
mw.command("/audit", { by = "host" }, function() audit(world) end)
