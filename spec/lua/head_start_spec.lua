--- The steps with which the program shortens a reload's pause. They must change nothing else about it.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

describe("a reload with a head start", function()
  local server

  local function edit(version)
    local script = 'VERSION = %s; local kept = mw.keep "k"; kept[#kept + 1] = VERSION'
    server:edit("m", inline.files { server = script:format(version) })
  end

  local function prepare()
    local job, steps = server.node:call("begin_head_start", { "m" }), 0
    while not server.node:call("step_head_start", job) do
      steps = steps + 1
      server:advance(0.1)
    end
    return job, steps
  end

  local function reload(job, expected)
    return (server.node:call("begin_ctl", { "reload", "m" }, "a spec", false, expected, job))
  end

  local function history() return limits.eval(server, "table.concat(mw.keep 'k', ' ')") end

  before_each(function()
    server = inline.serve { server = "" }
    edit(1)
    server:reload "m"
  end)

  it("runs none of the new code before the swap, and takes the kept tables as they are then", function()
    edit(2)
    local job, steps = prepare()
    assert.same({ "1", true }, { history(), steps > 2 })
    limits.eval(server, "table.insert(mw.keep 'k', 'meanwhile')")
    assert.is_true(reload(job).ok)
    assert.same({ "1 meanwhile 2", "m", "server" }, { history(), limits.eval(server, "mw.name, mw.side") })
  end)

  it("deploys the files as it read them, and leaves the next reload to read them afresh", function()
    edit(2)
    local job = prepare()
    edit(3)
    reload(job)
    server:reload "m"
    assert.equal("1 2 3", history())
  end)

  it("does not undo a reload that came between, nor give that one its older scripts", function()
    edit(2)
    local job = prepare()
    edit(3)
    server:reload "m"
    reload(job)
    assert.equal("1 3 3", history())
  end)

  it("leaves a mistake for the reload to report", function()
    edit "= 2"
    assert.matches("m/server.lua:1:", reload((prepare())).text)
    edit(3)
    assert.is_true(reload((prepare())).ok)
    assert.equal("1 3", history())
  end)

  it("is refused if the files that it read are not those expected", function()
    edit(2)
    assert.matches("have changed since they were shown", reload(prepare(), { m = { disk = "another" } }).text)
    assert.equal("1", history())
  end)
end)
