--- Things on a plain, of which some move each tick. Players see all of them, a fixed tenth, or those within a radius.
local audit = require "server.audit"
local mw = require "moonwire"

local GROUPS, SPAWNS_PER_TICK, REACH, HEIGHT = 10, 400, 4096, 20

local Thing = mw.entity "Thing"
local log, random = math.log, math.random

-- A body keeps the exact position, since the field rounds to its step.
local world = mw.keep("world", { bodies = {}, avatars = {}, group_of = {}, moving = 0, inputs = 0, reach = REACH })

local function clamp(value, most) return value > most and most or value < -most and -most or value end

local function spawn(x, y)
  local body = { x = x, y = y, z = 0.0, yaw = 0.0 }
  body.thing = Thing:spawn { at = body }
  return body
end

local function spawn_anywhere() return spawn((random() * 2 - 1) * world.reach, (random() * 2 - 1) * world.reach) end

local function move(body, dx, dy)
  body.x, body.y = clamp(body.x + dx, world.reach), clamp(body.y + dy, world.reach)
  body.z, body.yaw = clamp(body.z + random() * 2 - 1, HEIGHT), clamp(body.yaw + random() * 2 - 1, 180)
  body.thing.at, body.thing.yaw = body, body.yaw
end

-- Each body moves with the chance `world.moving`. The gaps between those that do are geometric.
mw.on("tick", function()
  if world.moving == 0 then return end
  local bodies, index, scale = world.bodies, 0, 1 / log(1 - world.moving)
  while true do
    index = index + 1 + log(1 - random()) * scale // 1
    local body = bodies[index]
    if not body then break end
    move(body, random() * 2 - 1, random() * 2 - 1)
  end
end)

mw.handle("walk", function(player, msg)
  world.inputs = world.inputs + 1
  if world.moving > 0 then move(world.avatars[player], msg.x, msg.y) end
end)

mw.on("join", function(player)
  if not world.radius then return end
  world.avatars[player] = spawn_anywhere()
  mw.focus(player, world.avatars[player].thing, world.radius)
end)

--- `far` more things lie beyond the others, where they neither move nor are seen.
mw.command("/populate <count:int> [seen:int] [far:int]", { by = "host" }, function(_, args)
  world.reach = args.far and REACH / 2 or REACH
  world.radius = args.seen and 2 * world.reach * math.sqrt(args.seen / args.count / math.pi)
  for index = 1, args.count + (args.far or 0) do
    if index <= args.count then
      world.bodies[index] = spawn_anywhere()
    else
      spawn(REACH - random() * REACH / 8, (random() * 2 - 1) * REACH)
    end
    if index % SPAWNS_PER_TICK == 0 then mw.sleep(0) end
  end
  print "populated"
end)

mw.command("/group", { by = "host" }, function()
  local groups = {}
  for index, player in ipairs(mw.players()) do
    local group = index % GROUPS
    groups[group], world.group_of[player] = groups[group] or {}, group
    table.insert(groups[group], player)
  end
  for index, body in ipairs(world.bodies) do
    body.group = index % GROUPS
    mw.show(body.thing, groups[body.group] or {})
  end
end)

mw.command("/move <percent:int>", { by = "host" }, function(_, args) world.moving = args.percent / 100 end)
mw.command("/inputs", { by = "host" }, function() return tostring(world.inputs) end)
mw.command("/audit", { by = "host" }, function() audit(world) end)
