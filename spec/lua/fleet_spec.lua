--- `mw.fleet` on a lone server. spec/e2e/fleet_spec.lua has a real fleet.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

--- Runs code as a task, and returns what it returns.
local function run(server, code)
  eval(server, "mw.task(function() mw.keep('out')[1] = { (function() %s end)() } end)", code)
  server:advance(0.5)
  return table.unpack(eval(server, "mw.keep('out')[1]"))
end

describe("on a lone server, mw.fleet", function()
  it("compares and sets, and keeps the data across a restart", function()
    local server = inline.serve {}
    assert.same({ revision = 0 }, run(server, "return mw.fleet.get 'k'"))
    assert.equal(1, run(server, "return mw.fleet.set('k', { a = false }, 0)"))
    assert.equal("conflict", run(server, "return select(2, mw.fleet.set('k', 2, 0)).reason"))
    server:restart()
    assert.same({ value = { a = false }, revision = 1 }, run(server, "return mw.fleet.get 'k'"))
    assert.same({ revision = 2 }, run(server, "mw.fleet.set('k', nil); return mw.fleet.get 'k'"))
    assert.is_nil(eval(server, "(mw.store.each()())"))
  end)

  it("updates in turn, undoes what the function does besides, and lets it refuse", function()
    local server = inline.serve {}
    local raise = "mw.fleet.update('n', function(n) mw.store.set('x', 1); return (n or 0) + 1 end)"
    eval(server, "for _ = 1, 10 do mw.task(function() %s end) end", raise)
    server:advance(1)
    assert.same({ { value = 11 } }, { run(server, "return " .. raise), eval(server, "mw.store.get 'x'") })
    assert.equal(
      "poor",
      run(server, "return select(2, mw.fleet.update('n', function() return mw.deny 'poor' end)).reason")
    )
    server:expect_error "oops"
    assert.equal("error", run(server, "return select(2, mw.fleet.update('n', function() error 'oops' end)).reason"))
    assert.equal(11, run(server, "return mw.fleet.get('n').value"))
  end)

  it("publishes only what commits, to the generation that runs", function()
    local code = "mw.fleet.subscribe('t', function(value, from) print('> %s', value, from) end)"
    local server = inline.serve { server = code:format "old" }
    assert.has_error(function() eval(server, "mw.fleet.publish('t', 1); error 'undone'") end)
    eval(server, "mw.fleet.publish('t', 2)")
    server:advance(0.1)
    server:reload("m", inline.files { server = code:format "new" })
    eval(server, "mw.fleet.publish('t', 3)")
    server:advance(0.1)
    assert.same({ "old 2 local", "new 3 local" }, inline.said(server))
  end)

  it("ends a move before its handler's mw.save commits, so that a crash cannot deliver the data twice", function()
    local server = inline.serve {
      server = [[mw.fleet.on_stay(function() mw.save "back" end)
        mw.command("/go", {}, function(player) mw.fleet.move(player, "elsewhere", 1) end)]],
    }
    server:join("Ada"):say "/go"
    server:advance(1)
    assert.equal("back", limits.ctl(server, "restore", "back").name) -- a save from the middle of a move is refused
  end)

  it("refuses entities and players, which mean nothing elsewhere", function()
    local server = inline.serve {}
    server:join "Ada"
    assert.matches(
      "Ada means nothing on another server",
      inline.error_of(eval, server, "mw.fleet.publish('t', mw.players())")
    )
  end)

  local MOVES = [[mw.fleet.on_arrive(function(player, data, from) print("> arrived", player, data, from) end)
    mw.fleet.on_stay(function(player, data, denial) assert(not BROKEN, "broken")
      print("> stays", data, denial.reason) end)]]

  it("hands a move's data to exactly one handler, also across a restart", function()
    local server = inline.serve { server = MOVES }
    server:join "Ada"
    server:join("Ben", { moves = false })
    assert.has_error(function() eval(server, "mw.fleet.move(mw.player(1), 'local', 0); error 'undone'") end)
    eval(server, "mw.fleet.move(mw.player(1), 'local', 1); mw.fleet.move(mw.player(1), 'mars', 2)")
    eval(server, "mw.fleet.move(mw.player(2), 'mars', 3)")
    server:advance(0.2)
    eval(server, "mw.fleet.move(mw.player(1), 'mars', 4)")
    server:restart()
    server:advance(0.2)
    server:restart()
    server:advance(0.2)
    assert.same({ "arrived Ada 1 local", "stays 2 absent", "stays 3 unable", "stays 4 offline" }, inline.said(server))
  end)

  it("lets a save be restored after a move that was given back, but not while one is under way", function()
    local server = inline.serve { server = "BROKEN = true; " .. MOVES }
    server:join "Ada"
    assert(server:ctl "save before")
    server:expect_error "broken"
    eval(server, "mw.fleet.move(mw.player(1), 'mars', 5)")
    server:advance(1)
    assert.matches("would duplicate or lose", select(2, server:ctl "restore before"))
    server:reload("m", inline.files { server = MOVES })
    assert(server:ctl "restore before")
  end)

  it("does not let a denial lose the data", function()
    local server =
      inline.serve { server = MOVES:gsub("print", "return mw.deny", 1):gsub(", player, data, from%)", ")") }
    server:join "Ada"
    server:expect_error "cannot be denied"
    eval(server, "mw.fleet.move(mw.player(1), 'local', 5)")
    server:advance(0.2)
    server:reload("m", inline.files { server = MOVES })
    assert.same({ "arrived Ada 5 local" }, inline.said(server))
  end)

  it("keeps the data for the next reload if that handler fails", function()
    local server = inline.serve { server = "BROKEN = true; " .. MOVES }
    server:join "Ada"
    server:expect_error "broken"
    eval(server, "mw.fleet.move(mw.player(1), 'mars', 5)")
    server:advance(1)
    server:reload("m", inline.files { server = MOVES })
    server:reload "m"
    assert.same({ "stays 5 absent" }, inline.said(server))
  end)
end)
