local Dashboard = require "spec.support.dashboard"
local process = require "spec.support.process"
local uv = require "luv"

--- A proxy for TCP that can hold back what the browser sends.
local function start_proxy(scene, port)
  local proxy, listener = { held = {} }, uv.new_tcp()
  table.insert(scene.handles, listener)
  listener:bind("127.0.0.1", 0)
  listener:listen(64, function()
    local near, far = uv.new_tcp(), uv.new_tcp()
    table.move({ near, far }, 1, 2, #scene.handles + 1, scene.handles)
    listener:accept(near)
    near:read_start(function(_, data)
      local function forward()
        if far:getpeername() then return data and far:write(data) end
        far:connect("127.0.0.1", port, function()
          far:write(data or "")
          far:read_start(function(_, answer) return answer and near:write(answer) or near:shutdown() end)
        end)
      end
      if proxy.is_stalled then
        table.insert(proxy.held, forward)
      else
        forward()
      end
    end)
  end)
  proxy.port = listener:getsockname().port
  function proxy.release()
    proxy.is_stalled = false
    for _, forward in ipairs(proxy.held) do
      forward()
    end
  end
  return proxy
end

describe("the dashboard tells the truth #long:", function()
  local shared, page, scene, server, address

  lazy_setup(function()
    shared = process.scene()
    page = Dashboard.open(shared)
  end)
  lazy_teardown(function()
    page:close()
    shared:close()
  end)
  before_each(function()
    scene = process.scene()
    scene:write_mod("m", { server = "", client = "" })
    server = scene:serve("--http", "127.0.0.1:0")
    address = scene:ctl("dashboard").url
    page:resize(1200, 760)
    page:visit(address)
    page:expect "Tick time"
  end)
  after_each(function() scene:close() end)

  local function generation() return scene:ctl("mods").mods[1].generation end

  local function join(...)
    local players = {}
    for index, name in ipairs { ... } do
      players[index] = scene:join(name)
      players[index]:expect "joined"
    end
    return table.unpack(players)
  end

  local function begin_reload()
    page:go "mods"
    page:open_row "m"
    page:press "Reload"
    return page:locate("form button", "Reload m")
  end

  it("after a failed probation, and after a restart", function()
    scene:write_mod("m", { server = 'mw.every(0.5, function() error "oops" end)' })
    page:click_at(begin_reload())
    page:expect "Now: build %x+ runs. Build %x+ failed probation at %d.*Rolled back at %d.*Answer, at %d"
    page:dismiss()
    assert.not_matches("[Rr]eloaded", page:text())
    server:stop()
    scene:serve("--http", address:match "//([^/]*)")
    page:expect "m%s+Started at %d"
    assert.not_matches("[Rr]olled back", page:text())
    page:press "History"
    page:expect "Start m.*Rollback m.*probation.*Reload m.*failed probation"
  end)

  it("when a reload breaks five of six clients", function()
    join("Ada", "Ben", "Cy", "Di", "Ed", "Flo")
    scene:write_mod("m", { client = 'mw.on("load", function() assert(mw.me.name == "Ada") end)' })
    page:click_at(begin_reload())
    page:expect "Now: build %x+ runs. Failed on 5 of 6 clients"
    assert.same(
      { "now bad", "bad" },
      page:evaluate "['.now', 'dialog pre'].map((it) => document.querySelector(it).className)"
    )
    page:go "players"
    page:expect "Ben[^\n]*%s+%d+ ms.*m is broken"
  end)

  it("about which build an error is of", function()
    for _, count in ipairs { 3, 1 } do
      scene:write_mod("m", { server = 'mw.command("/x", {}, function() error "oops" end) --' .. count })
      scene:ctl "reload"
      for _ = 1, math.min(count, 2) do
        scene:run("ctl", "x")
      end
    end
    page:expect "1 error in this build"
    page:go "errors"
    page:expect "oops%s+1%s+server%s+%x+ %(running%).*oops%s+2%s+server%s+%x+ %(not running%)"
  end)

  it("under a double click, since no row moves and each act happens once", function()
    local ada = join("Ada", "Ben", "Cy")
    page:go "players"
    local bens = page:locate("tbody tr", "Ben")
    page:point(bens)
    ada:stop()
    page:expect "Show 1 change"
    assert.same(bens, page:locate("tbody tr", "Ben"))
    page:click_at(bens)
    for _, label in ipairs { "Kick", "Kick Ben" } do
      local at = page:locate("button", label)
      page:click_at(at)
      page:click_at(at, 2)
    end
    page:expect "kicked Ben"
    assert.same({ 1, "Cy" }, { #scene:ctl("players").players, scene:ctl("players").players[1].name })

    scene:write_mod("m", { server = "-- two" })
    scene:ctl "reload"
    page:go "mods"
    page:open_row "m"
    page:press "Roll back"
    local at = page:locate("form button", "Roll back m")
    for _, count in ipairs { 1, 2, 1 } do
      page:click_at(at, count)
    end
    page:expect "rolled back m"
    assert.equal(3, generation())
  end)

  it("when another operator has deployed meanwhile", function()
    local at = begin_reload()
    scene:write_mod("m", { server = "-- theirs" })
    scene:ctl "reload"
    page:click_at(at)
    page:expect "not what this request expected"
    assert.equal(2, generation())
  end)

  local function expect_no_late_reload(stall, resume)
    local at = begin_reload()
    stall()
    page:click_at(at)
    page:expect "has not answered since %d"
    page:expect "No answer. If the server had not begun this by now, it never will"
    resume()
    page:expect "too late, so it was not carried out"
    page:await "document.getElementById('lost').textContent === ''"
    assert.equal(1, generation())
  end

  it("while the server is stopped, and runs nothing when it wakes", function()
    finally(function() server.handle:kill "sigcont" end)
    expect_no_late_reload(function() server.handle:kill "sigstop" end, function() server.handle:kill "sigcont" end)
  end)

  it("through a proxy that stalls", function()
    local proxy = start_proxy(scene, tonumber(address:match ":(%d+)/"))
    page:visit((address:gsub(":%d+/", (":%d/"):format(proxy.port))))
    page:expect "Tick time"
    expect_no_late_reload(function() proxy.is_stalled = true end, proxy.release)
  end)

  it("on a phone, where a name stays beside its button, an error is whole, and the warning stays in view", function()
    local name, long = "Wilhelmina Featherstoneh", ("a_long_word"):rep(8) .. (" and more"):rep(12)
    scene:write_mod("m", { server = ('mw.command("/x", {}, function() error "%s" end)'):format(long) })
    scene:ctl "reload"
    scene:run("ctl", "x")
    join(name)
    page:resize(390, 700)
    page:go "players"
    page:open_row "Wilhelmina"
    assert.same({ true, true }, { page:shows_whole("h2", name), page:shows_whole("button", "Forget") })
    page:press "Kick"
    assert.is_true(page:shows_whole("button", "Kick " .. name))
    page:go "errors"
    page:expect "a_long_word"
    assert.is_true(page:shows_whole("td button", long))
    for _, address_part in ipairs {
      "players/everyone",
      "mods",
      "log",
      "console",
      "settings/server",
      "entities",
      "profile",
      "backups",
      "overview",
    } do
      page:go(address_part)
      page:await(
        ("document.querySelector('main h2').textContent.toLowerCase() === '%s'"):format(address_part:match "%a+")
      )
      assert.equal(390, page:evaluate "document.documentElement.scrollWidth", address_part)
    end
    server:stop()
    page:expect "has not answered"
    for _, top in ipairs { 0, 9999 } do
      page:evaluate(("scrollTo(0, %d)"):format(top))
      assert.is_true(page:shows_whole("#lost", "has not answered"))
    end
  end)
end)
