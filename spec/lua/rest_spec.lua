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

-- A quiet server does its housekeeping in every third tick, so each case tries every phase of that.
describe("a server that has been quiet", function()
  local server, ada

  before_each(function()
    server = inline.serve {
      schema = [[entity Purse saved { coins: int }
        request start by anyone { what: string(16), delay: float }]],
      server = [[local purse = mw.entity("Purse"):spawn({}, 1)
        local due
        local function report() print(("> %d ticks late"):format(math.floor((mw.now() - due) * 30 + 0.5))) end
        mw.on("alarm", report)
        local starts = {
          timer = function(delay) mw.after(delay, report) end,
          schedule = function(delay) mw.schedule("alarm", 1, delay) end,
          purchase = function(delay) mw.after(delay, function() purse.coins = purse.coins + 1 end) end,
          listener = function()
            local stop
            due, stop = mw.now() + 1 / 30, mw.on("tick", function() report(); stop() end)
          end,
        }
        mw.handle("start", function(_, msg)
          due = mw.now() + msg.delay
          starts[msg.what](msg.delay)
        end)]],
    }
    ada = server:join "Ada"
  end)

  for _, what in ipairs { "timer", "schedule", "listener" } do
    it("runs a " .. what .. " in the very tick in which it is due", function()
      for ticks = 30, 35 do
        server:advance(ticks / 30)
        assert(ada:ask("start", { what = what, delay = ticks / 30 }))
        server:advance(1.5)
      end
      assert.equal(6, inline.count(inline.said(server), "0 ticks late"))
    end)
  end

  it("saves and sends what a timer wrote without delay", function()
    local waits = {}
    for ticks = 30, 35 do
      assert(ada:ask("start", { what = "purchase", delay = ticks / 30 }))
      local started, coins = server:now(), ada:entity("Purse", 1).coins
      while ada:entity("Purse", 1).coins == coins do
        server:advance(1 / 30)
      end
      waits[math.floor((server:now() - started) * 30 + 0.5) - ticks] = true
    end
    assert.is_nil(next(waits, next(waits)))
  end)
end)
