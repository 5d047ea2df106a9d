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

  local function post(route, body, bearer)
    local status, answer =
      fetch("/api/" .. route, "-H", "Authorization: Bearer " .. (bearer or token), "--data-binary", body)
    return status, json.decode(answer)
  end

  it("says 503 at /healthz while it stops", function()
    local ada = scene:join "Ada"
    ada:expect "joined"
    ada.handle:kill "sigstop" -- so that the server waits for her to acknowledge its goodbye
    local tcp, reply = uv.new_tcp(), ""
    tcp:connect("127.0.0.1", tonumber(url:match "%d+$"), function()
      tcp:read_start(function(_, data) reply = reply .. (data or "") end)
      server.handle:kill "sigterm"
    end)
    server:expect "stopping"
    tcp:write "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
    server:wait()
    ada.handle:kill "sigcont"
    tcp:close()
    assert.matches("^HTTP/1.1 503.*\r\n\r\nstopping\n$", reply)
  end)

  it("runs any command with the words of a JSON body, or a line of the console", function()
    local _, answer = post("ban", '\xEF\xBB\xBF{"args": ["203.0.113.0/24", "2h", "too \\"loud\\""]}\r\n')
    assert.same({ true, 'too "loud"', "the dashboard at 127.0.0.1" }, { answer.ok, answer.ban.reason, answer.ban.by })
    assert.equal("2", select(2, post("console", '{"line": "eval m 1 + 1"}')).text)
    assert.equal(409, (post("unban", '{"args": ["198.51.100.1"]}')))
    for _, wrong in ipairs {
      "[1",
      '{"args": "m"}',
      '{"args": [1]}',
      '{"args": {"a": "b"}}',
      '{"expect": {"m": 1}}',
      "{}",
    } do
      assert.equal(400, (post("reload", wrong)), wrong)
    end
    assert.equal(403, (post("backup", '{"args": ["anywhere.db"]}')))
    assert.equal(403, (post("console", '{"line": "backup anywhere.db"}')))
    assert.equal(1, scene:ctl("mods").mods[1].generation)
  end)

  it("refuses a command that comes too late, or finds other builds than it expects", function()
    local state = json.decode((select(2, fetch("/api/state", "-H", "Authorization: Bearer " .. token))))
    local function reload(more) return post("reload", ('{"args": ["m"], %s}'):format(more)) end
    assert.equal(408, (reload('"before_ms": ' .. state.now_ms - 1)))
    local hash = state.mods[1].hash
    scene:write_mod("m", { server = "-- two" })
    assert.matches("have changed since", select(2, reload(('"expect": {"m": {"disk": "%s"}}'):format(hash))).error)
    assert.equal(
      200,
      (reload(('"expect": {"m": {"running": "%s"}}, "before_ms": %d'):format(hash, state.now_ms + 600000)))
    )
    assert.matches(
      "not what this request expected",
      select(2, reload(('"expect": {"m": {"running": "%s"}}'):format(hash))).error
    )
    assert.equal(2, scene:ctl("mods").mods[1].generation)
  end)

  it("lets a moderator use only the page of players, under their name, until the token is withdrawn", function()
    local own = scene:ctl("moderator", "add", "Mia").url:match "token=(%x+)$"
    local ada = scene:join "Ada"
    ada:expect "joined"
    local state = json.decode((select(2, fetch("/api/state", "-H", "Authorization: Bearer " .. own))))
    assert.same(
      { "Mia", "Ada" },
      { state.moderator, state.players[1].name, state.mods, state.errors, state.status.key }
    )
    for route, body in pairs {
      grant = '{"args": ["Ada", "admin"]}',
      allowlist = '{"args": ["on"]}',
      console = '{"line": "players"}',
      ["forget-player"] = '{"args": ["Ada"]}',
      dashboard = "{}",
      moderator = "{}",
      log = "{}",
      download = "{}",
      eval = '{"args": ["m", "1"]}',
    } do
      assert.equal(403, (post(route, body, own)), route)
    end
    assert.equal(200, (post("allowlist", "{}", own)))
    assert.equal(200, (post("kick", '{"args": ["#1", "spam"]}', own)))
    server:expect "Mia %(moderator at 127.0.0.1%) ran: kick #1 spam"
    assert.not_matches(own, server.err .. require("spec.support.inline").read(scene.folder .. "/data/moderators"))
    server:stop()
    server = scene:serve("--http", url:match "//(.*)")
    assert.equal(200, (post("bans", "{}", own)))
    scene:ctl("moderator", "remove", "Mia")
    assert.equal(401, (post("bans", "{}", own)))
  end)

  it("withdraws a moderator's invites with their token, and nobody else's", function()
    scene:ctl("allowlist", "on")
    local invites = { operator = scene:ctl("invite").invite }
    for _, name in ipairs { "Mia", "Max" } do
      local own = scene:ctl("moderator", "add", name).url:match "token=(%x+)$"
      local _, answer = fetch("/api/invite", "-d", "{}", "-H", "Authorization: Bearer " .. own)
      invites[name] = json.decode(answer).invite
    end
    local noa = "Authorization: Bearer " .. scene:ctl("moderator", "add", "Noa").url:match "token=(%x+)$"
    assert.equal(200, (fetch("/api/invite", "-d", '{"args": ["revoke"]}', "-H", noa)))
    local function join(by, as) return scene:start("join", invites[by], "--headless", "--name", as, "--home", as) end
    join("Mia", "Ada"):expect "joined"
    assert.matches("their invites no longer work", scene:run("ctl", "moderator", "remove", "Mia").out)
    scene:ctl("moderator", "add", "Mia")
    join("Mia", "Ben"):expect "withdrawn"
    join("Max", "Cy"):expect "joined"
    join("operator", "Di"):expect "joined"
  end)
end)
