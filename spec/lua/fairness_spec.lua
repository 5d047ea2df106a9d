--- One player, or one stall, hurts nobody else.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

local function join(server, count)
  local clients = {}
  for number = 1, count do
    clients[number] = server:join("Player " .. ("ABCDEFGH"):sub(number, number))
  end
  return clients
end

describe("a player's costly actions", function()
  local SCHEMA = "entity Job { n: int }\nrequest work by anyone { n: int }"
  local WORK = "local function work(n) for _ = 1, n do end; print '> worked' end\n"

  for way, script in pairs {
    ["a handler"] = 'mw.handle("work", function(_, msg) work(msg.n) end)',
    ["a task"] = 'mw.handle("work", function(_, msg) mw.task(function() mw.sleep(0); work(msg.n) end) end)',
    ["a timer"] = 'mw.handle("work", function(_, msg) mw.after(0, function() work(msg.n) end) end)',
    ["a schedule"] = [[mw.handle("work", function(player, msg) mw.schedule("do", player, 0, msg.n) end)
      mw.on("do", function(_, n) work(n) end)]],
    ["a listener"] = [[mw.handle("work", function(_, msg) mw.entity("Job"):spawn(msg) end)
      mw.entity("Job"):on("spawn", function(job) work(job.n) end)]],
  } do
    it("switch " .. way .. " off for them alone, and for a minute", function()
      local server = inline.serve({ schema = SCHEMA, server = WORK .. script }, { budget = 5 })
      server:expect_error "time budget"
      local ada, ben = table.unpack(join(server, 2))
      local function works_for(client, n)
        local before = #inline.said(server)
        client:ask("work", { n = n })
        server:advance(0.2)
        return #inline.said(server) > before
      end
      for _ = 1, 3 do
        works_for(ben, math.maxinteger)
      end
      assert.same({ true, false }, { works_for(ada, 1), works_for(ben, 1) })
      server:advance(60)
      assert.is_true(works_for(ben, 1))
    end)
  end

  it("switch a command off for everyone only when it fails most of them", function()
    local server = inline.serve(
      { server = WORK .. 'mw.command("/work <n:int>", function(_, args) work(args.n) end)' },
      { budget = 5 }
    )
    server:expect_error "time budget"
    local clients = join(server, 6)
    for number = 1, 4 do
      clients[6]:say "/work 1"
      for _ = 1, 3 do
        clients[number]:say "/work 9000000000000000000"
      end
    end
    clients[6]:say "/work 1"
    assert.same({ 4, 1 }, { #inline.said(server), inline.count(server.log, "switched off until the next reload") })
  end)
end)

describe("the errors of a new version", function()
  local function rolled_back_by(online, failing, role)
    local server = inline.serve({ schema = "request buy by anyone", server = "" }, { probation = 30 })
    server:expect_error "broken"
    local clients = join(server, online)
    if role then assert(server:ctl("grant #1 " .. role)) end
    server:reload("m", inline.files { server = 'mw.handle("buy", function() error "broken" end)' })
    for _ = 1, 5 do
      for number = 1, failing do
        clients[number]:ask "buy"
      end
    end
    return inline.count(server.log, "rolled back m") == 1
  end

  it(
    "roll it back when they meet three players, or both of two, or an admin",
    function()
      assert.same({ true, true, true }, { rolled_back_by(5, 3), rolled_back_by(2, 2), rolled_back_by(5, 1, "admin") })
    end
  )

  it(
    "do not when one player causes them all, or two of many",
    function()
      assert.same({ false, false, false }, { rolled_back_by(1, 1), rolled_back_by(2, 1), rolled_back_by(5, 2) })
    end
  )
end)

describe("after a stall of the server", function()
  local function stall(server, seconds)
    server.paused = true
    server:advance(seconds)
    server.paused = false
  end

  it("what a client sent within its rate is served, and the rate holds again soon", function()
    local server = inline.serve {
      schema = "request buy by anyone rate(10/s)",
      server = 'mw.handle("buy", function() end); mw.command("/hi", function() return "hi" end)',
    }
    local ada = server:join "Ada"
    server.paused = true
    for _ = 1, 80 do
      ada:post "buy"
      ada.node:call("line", "/hi")
      server:advance(0.125)
    end
    server.paused = false
    server:advance(13)
    for _ = 1, 11 do
      ada:post "buy"
    end
    server:advance(0.5)
    local denied = {}
    for index, answer in ipairs(ada.answers) do
      denied[#denied + 1] = answer.denial and index
    end
    assert.same({ { 91 }, 80 }, { denied, inline.count(ada.chat, "hi") })
    assert.equal(0, inline.count(ada.chat, "too fast"))
  end)

  for _, link in ipairs { { latency = 0.02 }, { latency = 0.02, loss = 0 } } do
    it(
      "a quiet client's clock comes back to the server's without stopping" .. (link.loss and ", over ENet" or ""),
      function()
        local server = inline.serve({ client = "" }, link)
        local ada = server:join "Ada"
        server:advance(3)
        stall(server, 3)
        local last = ada.node:call "now"
        for _ = 1, 80 do
          server:advance(0.1)
          assert.is_true(ada.node:call "now" > last + 0.01)
          last = ada.node:call "now"
        end
        assert.near(server:now(), last, 0.2)
      end
    )
  end
end)

describe("an entity at the edge of a focus", function()
  for _, mover in ipairs { "moth", "eye" } do
    it("does not flicker as the " .. mover .. " wavers, and leaves past the margin", function()
      local server = inline.serve {
        schema = "entity Thing { at: vec2 position }",
        server = [[local Thing = mw.entity "Thing"
          eye, moth = Thing:spawn(), Thing:spawn({ at = { x = 60, y = 0 } }, "moth")
          mw.on("join", function(player) mw.focus(player, eye, 50) end)]],
      }
      local ada, seen = server:join "Ada", ""
      for _, distance in ipairs { 50.1, 49.9, 50.1, 49.9, 52.4, 52.6, 52.4, 50.1, 50 } do
        local x = mover == "moth" and distance or 60 - distance
        eval(server, "%s.at = { x = %s, y = 0 }", mover, x)
        server:advance(0.1)
        seen = seen .. (ada:entity("Thing", "moth") and "+" or "-")
      end
      assert.equal("-++++---+", seen)
    end)
  end
end)

describe("a view", function()
  it("cannot ask to be run again", function()
    local server = inline.serve {
      schema = "entity Seat { free: bool viewer }",
      server = [[runs = 0
        mw.view(mw.entity "Seat", "free", function() runs = runs + 1; mw.refresh() end)
        mw.entity("Seat"):spawn()]],
    }
    server:expect_error "a view only reads"
    server:join "Ada"
    server:advance(1)
    assert.same({ 1, 1 }, { eval(server, "runs"), inline.count(server.log, "a view only reads") })
  end)
end)
