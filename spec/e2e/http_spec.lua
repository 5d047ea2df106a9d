local Browser = require "spec.support.browser"
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"

describe("the web server", function()
  local scene, server, url, token

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", { server = [[mw.command("/odd", {}, function() return mw.deny 'a"\\\n\255' end)]] })
    server = scene:serve("--http", "127.0.0.1:0", "--server-name", "<i>Moon</i> base")
    url, token = scene:ctl("dashboard").url:match "^(.*)/#token=(%x+)$"
  end)
  after_each(function() scene:close() end)

  local function fetch(path, ...)
    local child = scene:spawn("curl", { "-sS", "--noproxy", "*", "-w", "%{http_code}", url .. path, ... })
    assert(child:wait() == 0, child.err)
    return tonumber(child.out:sub(-3)), child.out:sub(1, -4)
  end

  it("listens on an IPv6 address, and gives a URL that works", function()
    server:stop()
    server = scene:serve("--http", "[::1]:0")
    url, token = scene:ctl("dashboard").url:match "^(.*)/#token=(%x+)$"
    assert.matches("^http://%[::1%]:%d+$", url)
    assert.same({ 200, "ok\n" }, { fetch "/healthz" })
    assert.equal(200, (fetch("/api/reload?name=m", "-X", "POST", "-H", "Authorization: Bearer " .. token)))
    server:expect "the dashboard at ::1"
  end)

  it("has a health check, and metrics that promtool accepts, whatever a mod gives as a reason", function()
    local ada = scene:join "Ada"
    ada:type "/odd"
    server:expect "refused /odd"
    assert.same({ 200, "ok\n" }, { fetch "/healthz" })
    local _, metrics = fetch "/metrics"
    assert.matches(
      "\nmoonwire_players 1\n.*moonwire_tick_duration_seconds_count [1-9].*moonwire_refusals_total{",
      metrics
    )
    assert.matches('moonwire_mod_generation{mod="m"} 1\n', metrics)
    assert.matches('\nmoonwire_dropped_voice_frames_total{reason="oversized"} 0\n', metrics)
    local promtool = scene:spawn("promtool", { "check", "metrics" })
    promtool.stdin:write(metrics)
    promtool.stdin:shutdown()
    assert.same({ 0, "" }, { promtool:wait(), promtool.err })
  end)

  it("does nothing without the token in a header, which another site cannot send", function()
    local right = "Authorization: Bearer " .. token
    assert.equal(401, (fetch "/api/state"))
    assert.equal(401, (fetch("/api/state?token=" .. token, "-b", "token=" .. token)))
    assert.equal(401, (fetch("/api/reload?name=m", "-d", "x", "-H", "Origin: http://elsewhere.test")))
    assert.equal(401, (fetch("/api/reload?name=m", "-X", "POST", "-H", right .. "0")))
    assert.equal(405, (fetch("/api/reload?name=m", "-H", right)))
    local status, preflight = fetch("/api/reload?name=m", "-i", "-X", "OPTIONS", "-H", "Origin: http://elsewhere.test")
    assert.same({ 405 }, { status, preflight:find "Access%-Control" })
    assert.equal(404, (fetch("/../data/server.key", "--path-as-is")))
    assert.equal(1, scene:ctl("mods").mods[1].generation)
    assert.equal(2, json.decode((select(2, fetch("/api/reload?name=m", "-X", "POST", "-H", right)))).mods[1].generation)
    server:expect "the dashboard at 127.0.0.1 ran: reload m"
    assert.not_matches(token, server.err)
  end)

  it("keeps ticking and answering beside clients that never finish a request, or never read", function()
    local sockets, sent = {}, 0
    for index = 1, 200 do
      sockets[index] = uv.new_tcp()
      sockets[index]:connect("127.0.0.1", tonumber(url:match "%d+$"), function()
        local request = index % 2 == 0 and "GET /metrics HTTP/1.1\r\nHo"
          or ("GET /dashboard.js HTTP/1.0\r\n\r\n"):rep(50)
        sockets[index]:write(request, function() sent = sent + 1 end)
      end)
    end
    process.wait_for("the requests", function() return sent == #sockets end)
    local ticks = scene:ctl("status").ticks
    assert.equal(200, (fetch "/healthz"))
    process.wait_for("ticks", function() return scene:ctl("status").ticks > ticks + 10 end)
    for _, socket in ipairs(sockets) do
      socket:close()
    end
  end)

  it("says when its port is taken", function()
    local refused = scene:run("serve", "--listen", ":0", "--data", "other", "--http", url:match "//(.*)")
    assert.matches("cannot serve HTTP on .*in use", refused.err)
  end)

  it("has a dashboard that shows hostile names as text, and whose buttons work", function()
    local names = {
      "<img src=x onerror=a=1>",
      "</td><script>a=1//",
      "'${a=1}{{7*7}}&amp;",
      "مرحبا (1",
      "Z\u{336}\u{344}\u{35B}ed",
    }
    local players = {}
    for index, name in ipairs(names) do
      players[index] = scene:start("join", scene.address, "--headless", "--name", name, "--home", "home" .. index)
      players[index]:expect "joined"
    end
    local browser = Browser.open(scene)
    local ok, problem = pcall(function()
      browser:visit(url)
      browser:expect "Paste the token"
      browser:act("//input[@id='token']", "value", { text = "wrong\n" })
      browser:expect "That token is wrong"
      browser:errors()
      browser:visit(url .. "/#token=" .. token)
      browser:expect "<i>Moon</i> base.*5 of 256 players"
      assert.same(
        names,
        browser:evaluate "[...document.querySelectorAll('#players td:nth-child(2)')].map(c => c.textContent)"
      )
      assert.same(
        { "undefined", 0, "" },
        browser:evaluate "[typeof a, document.querySelectorAll('img, i, body script').length, location.hash]"
      )
      assert.matches("^[%d., ]+$", browser:evaluate "document.querySelector('polyline.line0').getAttribute('points')")

      scene:write_mod("m", { server = "-- two" })
      browser:act("//button[.='Reload']", "click")
      browser:expect "reloaded m: generation 2.*on probation.*\nm%s+1.0.0%s+2"
      browser:screenshot(uv.fs_realpath(process.build) .. "/dashboard.png")
      browser:act("//button[.='Roll back']", "click")
      browser:expect "rolled back m: generation 3"
      assert.is_true(browser:evaluate "document.getElementById('errors').hidden")
      scene:write_mod("m", { server = "error '<img src=x>'" })
      browser:act("//button[.='Reload']", "click")
      browser:expect "server%s+m%s+m/server.lua:1: <img src=x>%s+in a failed reload"
      assert.equal(0, browser:evaluate "document.querySelectorAll('img').length")
      assert.equal(1, #browser:errors()) -- the browser logs the refusal's status
      browser:act("//tr[td='#2']//button", "click")
      players[2]:expect "You were kicked"
      browser:expect "4 of 256 players"
      browser:act("//input[@id='find']", "value", { text = "IMG" })
      browser:expect "Players 1 of 4"
      assert.same({}, browser:errors())
      server:stop()
      browser:expect "does not answer"
    end)
    browser:close()
    assert(ok, problem)
  end)
end)
