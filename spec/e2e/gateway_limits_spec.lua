--- A gateway, as something that is not the page meets it.
local Page = require "spec.support.page"
local WebSocket = require "spec.support.websocket"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"
local wire = require "spec.support.wire"

local scene, server, link

local function serve(...)
  server, link = Page.serve(scene, ...)
end

local function open(host, more) return WebSocket.open(scene, link, host, more) end

local function join_through(socket, name)
  return scene:start("join", socket:bridge(scene), "--headless", "--name", name, "--home", name, "--no-reconnect")
end

local function get(path, ...)
  local curl = scene:spawn("curl", { "-si", "--noproxy", "*", "--path-as-is", link:match "^.-//[^/]*" .. path, ... })
  curl:wait()
  return curl.out
end

before_each(function()
  scene = process.scene()
  scene.handles[1] = uv.new_signal()
  scene.handles[1]:start("sigpipe", function() end) -- a write to an ended connection must not end busted
  scene:write_mod("m", { server = "" })
end)
after_each(function() scene:close() end)

describe("a gateway #web", function()
  it("serves the page, and no other file and nothing of the dashboard", function()
    serve("--http", "127.0.0.1:0")
    local page = get "/"
    assert.matches("200 OK.*Content%-Security%-Policy: default%-src 'none'", page)
    local folder = page:match 'href="(%x+)/'
    for _, path in ipairs {
      "/metrics",
      "/api/status",
      "/../gateway.so",
      "/%2e%2e/gateway.so",
      "/" .. folder .. "/../index.html",
    } do
      assert.matches("^HTTP/1.1 404", get(path))
    end
    assert.matches("^HTTP/1.1 405", get("/", "-X", "DELETE"))
    assert.matches("^HTTP/1.1 400", get "/play")
    server:expect "a reverse proxy must pass on Upgrade"
  end)

  it("lets another site's page in only if it has the link", function()
    serve()
    local elsewhere, room = "Origin: http://other.example\r\n", scene:status().key:sub(1, 32)
    assert.equal("needs_link", open(1, { headers = elsewhere }).reason)
    assert.equal("needs_link", open(1, { headers = elsewhere, host = "other.example" }).reason)
    assert.truthy(open(1, { headers = elsewhere, room = room }).greeting)
  end)

  it("takes a player's address from X-Forwarded-For only behind a proxy that it was told of", function()
    serve("--web-proxy", "127.0.0.9")
    local headers = "X-Forwarded-For: 192.0.2.1, 198.51.100.7\r\n"
    join_through(open(9, { headers = headers }), "Ada")
    server:expect "Ada joined from 198%.51%.100%.7:"
    join_through(open(5, { headers = headers }), "Ben")
    server:expect "Ben joined from 127%.0%.0%.5:"
    assert.is_nil(open(9).greeting)
    scene:ctl("ban", "198.51.100.0/24")
    join_through(open(9, { headers = "X-Forwarded-For: 198.51.100.8\r\n" }), "Cy"):expect "banned"
  end)

  it("on a relay frees a session's call when it ends", function()
    local relay = scene:start("relay", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0")
    server = scene:serve("--relay", relay:expect "listening on ([%d.:]+)")
    link = server:expect "browser at (%S+)"
    server:expect "friends can join by way of the relay"
    local more = { room = scene:status().key:sub(1, 32) }
    for _ = 1, 20 do
      local socket = open(1, more)
      socket.tcp:write(WebSocket.frame(WebSocket.CLOSE, ""))
      socket:await_end()
    end
    join_through(open(1, more), "Ada"):expect "joined"
  end)

  it("answers STUN only with the session's password, and only at the first address that had it", function()
    serve()
    local greeting, answers = open(1).greeting, {}
    local function ask(socket, password, id)
      local name = (">I2s2"):pack(6, greeting.name .. ":abc")
      local message = (">I2I2I4c12"):pack(1, #name + 24, 0x2112A442, id) .. name
      inline.write(scene.folder, { message = message })
      local signer = scene:spawn("openssl", { "dgst", "-sha1", "-binary", "-hmac", password, "message" })
      assert.equal(0, signer:wait())
      socket:try_send(message .. (">I2s2"):pack(8, signer.out), "127.0.0.1", greeting.rtc.port)
    end
    local function note(answer) table.insert(answers, answer:match("^[^%z]*", 9)) end
    local stranger, browser = wire.socket(scene, 5, note), wire.socket(scene, 1, note)
    ask(stranger, "a guess", "guessed")
    ask(browser, greeting.password, "first")
    ask(stranger, greeting.password, "elsewhere")
    ask(browser, greeting.password, "last")
    process.wait_for("the last answer", function() return answers[#answers] == "last" end)
    assert.same({ "first", "last" }, answers)
  end)
end)

describe("the limit #web on", function()
  it("Connections to the page from one address", function()
    serve()
    local connections = {}
    for number = 1, 129 do
      connections[number] = WebSocket.connect(scene, link, 5)
    end
    connections[129]:await_end()
    assert.is_falsy(connections[128].has_ended)
    assert.matches("200 OK", get "/")
  end)

  it("Connections to the page in all", function()
    local words = { "--nofile=100:400", process.binary, "serve", "--listen=127.0.0.1:0", "--web=127.0.0.1:0" }
    link = scene:spawn("prlimit", words):expect "browser at (%S+)"
    local connections = {}
    for number = 1, 400 do
      connections[number] = WebSocket.connect(scene, link, 1 + number % 4)
    end
    connections[140].tcp:write "GET / HTTP/1.0\r\n\r\n"
    connections[140]:await_end()
    assert.matches("200 OK", connections[140].unread)
    scene:ctl("reload", "m")
  end)

  it("Time for a request to the page; for a session to become a player", function()
    serve()
    local slow, idle, player = WebSocket.connect(scene, link, 1), open(1), open(1)
    join_through(player, "Ada"):expect "joined"
    local dripping = uv.new_timer()
    table.insert(scene.handles, dripping)
    dripping:start(0, 500, function() slow.tcp:write "G" end)
    slow:await_end()
    idle:await_end()
    assert.same({ false, 0 }, { player.has_ended, scene:status().leaves })
  end)

  it("Sessions that are not yet a player's, from one address; in all", function()
    serve()
    for host = 1, 8 do
      for _ = 1, 32 do
        assert.truthy(open(host).greeting)
      end
      assert.equal("crowded", open(host).reason)
    end
    assert.equal("crowded", open(9).reason)
  end)

  it("A WebSocket's message; its messages in one read", function()
    serve()
    local sound, long, flooding = open(1), open(1), open(1)
    sound.tcp:write(WebSocket.frame(WebSocket.BINARY, ("x"):rep(1500)))
    long.tcp:write(WebSocket.frame(WebSocket.BINARY, ("x"):rep(1501)))
    flooding.tcp:write(WebSocket.frame(WebSocket.BINARY, ""):rep(2500))
    long:await_end()
    flooding:await_end()
    assert.is_falsy(sound.has_ended)
  end)

  it("What waits for a browser that does not read", function()
    scene:write_mod("m", {
      schema = "event noise unreliable { data: bytes(800) }",
      server = [[mw.command("/noise", function()
        mw.on("tick", function() for _ = 1, 4 do mw.broadcast("noise", { data = ("x"):rep(800) }) end end)
      end)]],
      client = 'mw.handle("noise", function() end)',
    })
    serve("--tick", "60")
    local socket = open(1)
    join_through(socket, "Ada"):expect "joined"
    socket.tcp:read_stop()
    local before = socket.received
    scene:ctl "noise"
    server:expect "Ada left"
    assert.is_true(scene:status().datagram_bytes_out > 1000000)
    socket:read()
    socket.tcp:shutdown()
    socket:await_end()
    assert.is_true(socket.received - before < 500000)
  end)
end)
