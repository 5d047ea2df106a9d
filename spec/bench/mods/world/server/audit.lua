--- Works out in Lua what each player should see, and asks their client whether it does. It is a task.
local checksum = require "shared.checksum"
local mw = require "moonwire"

local STEPS_PER_TICK = 1500

return function(world)
  local steps, strips, width = 0, {}, world.radius or math.huge
  local function spend(amount)
    steps = steps + amount
    if steps < STEPS_PER_TICK then return end
    steps = 0
    mw.sleep(0)
  end
  local function strip_of(at) return math.floor(at.x / width + 0.5) end

  for _, bodies in ipairs { world.bodies, world.avatars } do
    for _, body in pairs(bodies) do
      local at = mw.copy(body.thing.at)
      at.sum, at.group, strips[strip_of(at)] = checksum(body.thing), body.group, strips[strip_of(at)] or {}
      table.insert(strips[strip_of(at)], at)
      spend(1)
    end
  end

  for _, player in ipairs(mw.players()) do
    local eye = world.radius and mw.copy(world.avatars[player].thing.at) or { x = 0, y = 0, z = 0 }
    local expected = { count = 0, sum = 0 }
    for strip = strip_of(eye) - 1, strip_of(eye) + 1 do
      for _, at in ipairs(strips[strip] or {}) do
        local x, y, z = at.x - eye.x, at.y - eye.y, at.z - eye.z
        if x * x + y * y + z * z <= width * width and at.group == world.group_of[player] then
          expected.count, expected.sum = expected.count + 1, expected.sum + at.sum
        end
      end
      spend(#(strips[strip] or {}) / 20)
    end
    mw.send(player, "audit", expected)
  end
end
