--- A restart undoes no rollback, unload or load.
local inline = require "spec.support.inline"

local function version(n) return { server = ('mw.command("/v", {}, function() return "v%d" end)'):format(n) } end

describe("after a restart", function()
  local server

  local function running()
    local names = {}
    for index, mod in ipairs(select(2, server:ctl "mods").mods) do
      names[index] = mod.name
    end
    return table.concat(names, " ")
  end

  before_each(function() server = inline.serve_all { m = version(1), other = {} } end)

  for what, release in pairs {
    ["the files change"] = function() server:restart("m", inline.files(version(3))) end,
    ["the operator reloads"] = function() server:reload "m" end,
  } do
    it("a mod stays rolled back until " .. what, function()
      server:reload("m", inline.files(version(2)))
      server:rollback "m"
      server:restart()
      server:restart()
      assert.same({ "v1", 2 }, { (server:ctl "v"), inline.count(server.log, "m stays rolled back") })
      release()
      server:restart()
      assert.equal(what == "the files change" and "v3" or "v2", (server:ctl "v"))
    end)
  end

  it("a build that failed its probation stays out", function()
    server = inline.serve(version(1), { probation = 10 })
    server:expect_error "boom"
    server:reload("m", inline.files { server = 'mw.on("tick", function() error "boom" end)' })
    server:advance(1)
    server:restart()
    assert.equal("v1", (server:ctl "v"))
  end)

  for what, release in pairs {
    ["the files change"] = function() server:restart("m", inline.files(version(2))) end,
    ["the operator loads it"] = function() assert(server:ctl "load m") end,
  } do
    it("a mod stays unloaded until " .. what, function()
      assert(server:ctl "unload m")
      server:restart()
      assert.equal("other", running())
      release()
      server:restart()
      assert.equal("m other", running())
    end)
  end

  it("a mod that the operator added is still there, unless the options now name other mods", function()
    server:edit("added", { ["mod.lua"] = 'return { version = "1.0.0" }' })
    assert(server:ctl "load added")
    server:restart()
    assert.equal("added m other", running())
    server.options.mods = { "m" }
    server:restart()
    assert.equal("m", running())
  end)
end)
