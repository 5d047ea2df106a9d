local inline = require "spec.support.inline"

local function history(server)
  local lines = {}
  for index, entry in ipairs(select(2, server:command "deploys").deploys) do
    lines[index] = ("%s by %s: %s"):format(entry.action, entry.by, entry.outcome)
  end
  return lines
end

local function the_mod(server) return select(2, server:command "mods").mods[1] end

describe("the history of deploys", function()
  it("says how each ended, also after a restart", function()
    local server = inline.serve({}, { probation = 5 })
    server:expect_error "oops"
    server:reload("m", inline.files { server = "-- good" })
    server:advance(6)
    server:reload("m", inline.files { server = 'mw.every(0.1, function() error "oops" end)' })
    server:advance(1)
    assert.same(
      { "failed probation", 0, 3 },
      { the_mod(server).failed_deploy.outcome, the_mod(server).build_errors, the_mod(server).errors }
    )
    assert.matches("m/server.lua:1: oops", the_mod(server).failed_deploy.problem)
    assert.has_error(function() server:reload("m", inline.files { server = "nonsense" }) end)
    server:reload("m", inline.files { server = "-- first" })
    server:command "reload --dry-run m"
    server:reload("m", inline.files { server = "-- second" })
    server:restart()
    assert.same({
      "start by the server: done",
      "reload by the operator: cut short",
      "reload by the operator: cut short",
      "reload by the operator: refused",
      "rollback by probation: done",
      "reload by the operator: failed probation",
      "reload by the operator: passed probation",
      "start by the server: done",
    }, history(server))
    assert.same({ "start" }, { the_mod(server).deploy.action, the_mod(server).failed_deploy })
  end)

  it("counts each client that cannot run a build, or has an error in it, once", function()
    local server = inline.serve { client = "" }
    server:expect_error "no good"
    for _, name in ipairs { "Ada", "Ben", "Cy", "Di" } do
      server:join(name)
    end
    local client = [[if mw.me.name == "Ada" then error "no good" end
      mw.every(0.5, function() assert(mw.me.name == "Di", "no good") end)]]
    server:reload("m", inline.files { client = client })
    server:advance(8)
    assert.same({ 3, 4 }, { the_mod(server).deploy.failed_clients, the_mod(server).deploy.clients })
    assert.matches("it failed on 3 of 4 clients", (server:command "deploys"))
  end)

  it("blames only the mod that failed, and counts the clients that have come and gone", function()
    local client = 'mw.after(0.1, function() assert(mw.me.name ~= "Ada", "no good") end)'
    local server = inline.serve_all { m = { client = client }, other = {} }
    server:expect_error "no good"
    for _, name in ipairs { "Ben", "Ada", "Cy" } do
      local visitor = server:join(name)
      server:advance(8)
      visitor:leave()
    end
    local listed = server:command "mods"
    assert.same(
      { 1, 1 },
      { select(2, listed:gsub("failed on", "")), (select(2, listed:gsub("on 1 of 3 clients", ""))) }
    )
  end)
end)

describe("ctl errors", function()
  it("counts each build's apart", function()
    local server = inline.serve { server = 'mw.command("/x", {}, function() error "oops" end)' }
    server:expect_error "oops"
    server:command "x"
    server:command "x"
    server:reload("m", { ["shared/other.lua"] = "" })
    server:command "x"
    local new, old = table.unpack(server:errors())
    assert.same(
      { 1, true, 2, false, 1 },
      { new.count, new.is_running_build, old.count, old.is_running_build, the_mod(server).build_errors }
    )
  end)
end)
