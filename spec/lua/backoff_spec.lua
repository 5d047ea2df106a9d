--- When a player who has lost their server tries again, in the terminal and in the library.
require "moonwire.core" -- which brings moonwire.unicode
local Backoff = require "moonwire.shared.backoff"

describe("reconnecting", function()
  it("waits ever longer, and gives up after a quarter of an hour", function()
    local backoff = Backoff.new()
    for _, least_s in ipairs { 0.5, 1, 2, 4, 8, 15, 15 } do
      local seconds = backoff:next("timeout", 100)
      assert.is_true(seconds >= least_s and seconds <= 1.5 * least_s)
    end
    assert.is_not_nil(backoff:next("unreachable", 1000))
    assert.is_nil(backoff:next("unreachable", 1001))
  end)

  it("is at once after a reset, and never after a kick", function()
    assert.equal(0, Backoff.new():next("reset", 0))
    assert.is_nil(Backoff.new():next("kicked", 0))
  end)
end)
