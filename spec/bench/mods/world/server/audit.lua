--- Works out in Lua what each player should see, and asks their client whether it does. It is a task.
local checksum = require "shared.checksum"
local mw = require "moonwire"

local STEPS_PER_TICK, MARGIN = 500, 1.05

return function(world)
  -- A strip is a flat list of x, y, z, checksum, group and thing.
  local radius = world.radius or math.huge
  local steps, strips, width = 0, {}, radius * MARGIN
  local function spend(amount)
    steps = steps + amount
    if steps < STEPS_PER_TICK then return end
    steps = 0
    mw.sleep(0)
  end
  local function strip_of(at) return math.floor(at.x / width + 0.5) end

  for _, thing in ipairs(world.things) do
    local at = thing.at
    local strip = strips[strip_of(at)] or {}
    strips[strip_of(at)] =
      table.move({ at.x, at.y, at.z, checksum(thing), world.groups[thing] or false, thing }, 1, 6, #strip + 1, strip)
    spend(1)
  end

  local function audit(player)
    local eye = world.radius and mw.copy(world.avatars[player].at) or { x = 0, y = 0, z = 0 }
    local expected = { count = 0, sum = 0, margin = {} }
    for number = strip_of(eye) - 1, strip_of(eye) + 1 do
      local strip, group = strips[number] or {}, world.groups[player] or false
      for at = 1, #strip, 6 do
        local x, y, z = strip[at] - eye.x, strip[at + 1] - eye.y, strip[at + 2] - eye.z
        local square = x * x + y * y + z * z
        if square <= radius * radius and strip[at + 4] == group then
          expected.count, expected.sum = expected.count + 1, expected.sum + strip[at + 3]
        elseif square <= width * width and strip[at + 4] == group then
          table.insert(expected.margin, strip[at + 5])
        end
      end
      spend(#strip / 200)
    end
    mw.send(player, "audit", expected)
  end

  for _, player in ipairs(mw.players()) do
    if not player.name:find "^Thin" then audit(player) end
  end
end
