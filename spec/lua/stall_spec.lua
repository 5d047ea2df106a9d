local inline = require "spec.support.inline"

describe("a game that stalls for 15 s, as when it loads a level,", function()
  it("still finishes joining, at whichever moment it does", function()
    local server = inline.serve({
      schema = "entity Rock {}",
      server = "mw.entity('Rock'):spawn({}, 'a')",
      client = "",
      ["assets/level"] = inline.noise(100000),
    }, { jitter = 0, latency = 0.02 })
    local moments = 0
    repeat
      local client, updates = server:join("P" .. moments, { wait = false }), 0
      client.paused = moments == 0
      server:each_step(function()
        updates = updates + 1
        client.paused = updates >= moments
      end)
      server:advance(15 + moments / 50)
      server:each_step(nil)
      local was_ready = client.ready
      client.paused, moments = false, moments + (moments < 20 and 1 or 5)
      server:advance(2)
      assert.same({ moments, true, "a" }, { moments, client.ready, client:entity("Rock", "a").key, client.closed })
      client:leave()
    until was_ready
    assert.is_true(moments > 10)
  end)
end)
