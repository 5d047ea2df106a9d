local policy = dofile(debug.getinfo(1, "S").source:match "^@(.*)/spec/" .. "/shared/policy.lua")

describe("the resync policy", function()
  --- One correction a second: the seconds at which it resyncs.
  local function resyncs(errors, key_of)
    local state, found = { streaks = {} }, {}
    for second = 1, #errors do
      local key, limits = key_of and key_of(second) or "train", { large = 5, streak = 3, cooldown = 10 }
      if policy.observe(state, key, tonumber(errors:sub(second, second)), second, limits) then
        found[#found + 1] = second
      end
    end
    return found
  end

  it("ignores small errors, however many", function() assert.same({}, resyncs "5555555555") end)
  it("needs the large ones in a row", function() assert.same({ 9 }, resyncs "990990999") end)
  it("does not add up those of different things", function()
    assert.same({ 5 }, resyncs("99999", function(second) return second % 2 end))
  end)
  it(
    "cannot loop: after a resync it waits out the cooldown, then counts afresh",
    function() assert.same({ 3, 15, 27 }, resyncs(("9"):rep(30))) end
  )
end)
