local inline = require "spec.support.inline"

describe("a client whose scripts have been idle", function()
  it("still runs timers on time, and ticks for a listener that is added later", function()
    local server = inline.serve {
      schema = "event wake {}",
      server = "mw.command('/wake', {}, function() mw.broadcast 'wake' end)",
      client = [[mw.after(3, function() print "> late" end)
        mw.handle("wake", function()
          mw.after(0.5, function()
            local stop
            stop = mw.on("tick", function() print "> tick"; stop() end)
          end)
        end)]],
    }
    local ada = server:join "Ada"
    server:advance(1)
    server:ctl "wake"
    server:advance(0.4)
    assert.same({}, inline.said(ada))
    server:advance(0.3)
    assert.same({ "tick" }, inline.said(ada))
    server:advance(1.4)
    assert.same({ "tick", "late" }, inline.said(ada))
  end)
end)
