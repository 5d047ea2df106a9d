--- The programs of spec/trial. `scripts/simulate` runs many seeds;
--- docs/internals/testing.md says how to fail every allocation.
local process = require "spec.support.process"

--- Returns all that it printed, and whether it passed.
local function trial(...)
  local pipe = assert(io.popen(table.concat({ process.build .. "/trial", ... }, " ") .. " 2>&1"))
  return pipe:read "a", pipe:close() == true
end

describe("the simulation", function()
  local function simulate(seed, ...)
    local scene = process.scene()
    local output, passed = trial("spec/trial/sim/init.lua", seed, scene.folder .. "/world.db", ...)
    scene:close()
    return output, passed
  end

  it(
    "passes with all its games and every kind of mishap",
    function() assert.matches("^seed 32 digest .* replies=%d%d%d.* shots_seen=%d%d", (simulate(32))) end
  )

  it("repeats a seed, down to each line that a node says #long", function()
    local first = simulate(3)
    assert.matches("^seed 3 digest", first)
    assert.equal(first, (simulate(3)))
  end)

  -- Each has a file in spec/trial/sim/sabotage, the invariant that it breaks if that has another name, and the mishap
  -- that shows it. Only the even seeds have a standby.
  for _, case in ipairs {
    { "durability" },
    { "sync", "durability", "power_cut" },
    { "presence" },
    { "layouts" },
    { "ids" },
    { "convergence" },
    { "acknowledgement", "durability", "host_lost", needs_standby = true },
    { "majority", "hosts", "split", needs_standby = true },
    { "recall", "hosts", "split", needs_standby = true },
    { "handover", "handover", "handover", needs_standby = true },
    { "streams", "handover", "handover", needs_standby = true },
  } do
    local sabotage, invariant, needs_standby = case[1], case[2] or case[1], case.needs_standby
    it(("catches a core that was made to break %s, and names the seed #long"):format(sabotage), function()
      local named = false -- one fault can break another invariant first
      for try = 1, 10 do
        local seed = needs_standby and 4 * try + 6 or try
        local output, passed = simulate(seed, "spec/trial/sim/sabotage/" .. sabotage .. ".lua", case[3])
        named = not passed and output:find(("^seed %d, at [^\n]*: %s: "):format(seed, invariant)) ~= nil
        if named then break end
      end
      assert.is_true(named, "none of ten seeds named it")
    end)
  end

  it("catches a provisional entity that a client was made to keep #long", function()
    for _, seed in ipairs { 17, 31, 35, 53, 57, 71, 75, 93, 97, 111 } do -- these play the arena
      local output = simulate(seed, "spec/trial/sim/sabotage/provisional.lua")
      if output:find ": convergence: P%d+: it has arena.Shot #%d+, which the server has not" then return end
    end
    error "none of ten seeds named it"
  end)
end)

describe("an allocation that fails leaves a clean error, and no leak or half-applied state,", function()
  for work, sides in pairs {
    join = "server client",
    request = "server client",
    predict = "server client",
    reload = "server client",
    restore = "server",
    voice = "server",
    handover = "server standby client",
  } do
    for side in sides:gmatch "%a+" do
      for most, tag in pairs { [4] = "", [60] = ", more closely #long" } do
        it(("in a %s, on the %s%s"):format(work, side, tag), function()
          local output, passed = trial("spec/trial/scarcity.lua", work, side, most)
          assert(passed, output)
          assert.is_true(
            output:match "refused (%d+)" + output:match "disconnected (%d+)" + output:match "stopped (%d+)" > 0
          )
        end)
      end
    end
  end
end)

describe("a standby", function()
  it("refuses a feed with a value of the wrong type or range, and no error of Lua's own gets out", function()
    local output, passed =
      trial("spec/trial/malformed.lua", "[.]2[.]ticks$", "copies.every$", "game_s$", "slots.every$")
    assert(passed, output)
    assert.is_true(tonumber(output:match "^%d+") >= 20, output)
  end)
end)

describe("a disk with little room", function()
  it("takes the save before a small mod's migration, though it cannot take a save of all the mods", function()
    local scene = process.scene()
    local output = trial("spec/trial/small_disk.lua", scene.folder)
    scene:close()
    assert.matches('^reloaded bank.*is in the save "before%-bank%-%x+"', output)
    assert.matches('"both" was not saved: it needs 41%d%d KiB on the disk, which has 1024 KiB free', output)
  end)
end)
