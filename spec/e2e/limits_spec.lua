--- The limits that need real sockets or files.
local inline = require "spec.support.inline"
local out_of_band = require "moonwire.program.net.out_of_band"
local process = require "spec.support.process"
local uv = require "luv"
local wire = require "spec.support.wire"

describe("the limit on", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", {})
  end)
  after_each(function() scene:close() end)

  --- Collects what comes back on a stream in `reply`, and sets `ended`.
  local function converse(stream, connect, request)
    local talk = { reply = "" }
    table.insert(scene.handles, stream)
    connect(function()
      stream:write(request)
      stream:read_start(function(_, data)
        talk.reply, talk.ended = talk.reply .. (data or ""), not data
      end)
      talk.stream = stream
    end)
    process.wait_for("a connection", function() return talk.stream end)
    return talk
  end

  local function reply_to(talk)
    return process.wait_for("a reply", function() return talk.reply:match "^[^\n]*\n" end)
  end

  it("Log lines that nothing reads", function()
    local server = scene:serve()
    server.pipes.err:read_stop()
    for _ = 1, 10 do
      scene:ctl("eval", "m", "for _ = 1, 100 do print(('x'):rep(7000)) end")
    end
    server:listen "err"
    process.wait_for("the count", function() return scene:ctl("eval", "m", "1") and server.err:find "were dropped" end)
    local kept = select(2, server.err:gsub("x\n", ""))
    assert.near(4 * 1024 * 1024 / 7050, kept, 50) -- the pipe holds a few
    local dropped = 0
    for count in server.err:gmatch "reading them: (%d+)" do
      dropped = dropped + count
    end
    assert.near(1000 - kept, dropped, 10) -- with the commands' own lines
  end)

  it("Handshakes under way", function()
    scene:serve()
    local sent = 0
    -- A handshake that is not followed up is forgotten after 5 s, so this starts no process.
    local function crowded_after(host, attempts)
      local socket = wire.socket(scene, host)
      for number = 1, attempts do
        socket:try_send(wire.connect_datagram(number), "127.0.0.1", wire.port(scene))
      end
      sent = sent + attempts
      process.wait_for("their arrival", function() return scene:status().datagrams_in >= sent end)
      return scene:status().ignored.crowded
    end
    assert.same({ 0, 1 }, { crowded_after(2, 32), crowded_after(2, 1) })
    for host = 3, 8 do
      crowded_after(host, 32)
    end
    assert.same({ 1, 2 }, { crowded_after(9, 32), crowded_after(10, 1) })
  end)

  it("Players who came by way of a relay", function()
    local answers, relay = {}, nil
    relay = wire.socket(scene, 1, function(datagram, from) -- one that rings for ever more guests
      local message = out_of_band.read(datagram)
      if message.kind == "answer" then answers[tonumber(message.subject:sub(1, 8))] = message.flag end
      for number = 1, message.kind == "open" and 65 or 0 do
        local ring = out_of_band.message("ring", message.token, { subject = ("%8d"):format(number) })
        relay:try_send(ring, from.ip, from.port)
      end
    end)
    scene:serve("--relay", "127.0.0.1:" .. relay:getsockname().port)
    process.wait_for("the answers", function() return answers[64] and answers[65] end)
    assert.same({ out_of_band.YES, out_of_band.FULL }, { answers[64], answers[65] })
  end)

  it("A config file; a `ctl` command", function()
    for size, says in pairs { [256 * 1024] = "listening on", [256 * 1024 + 1] = "256 KiB" } do
      inline.write(scene.folder, { ["big.lua"] = "return {}" .. (" "):rep(size - 9) })
      local server = scene:start("serve", "--listen", "127.0.0.1:0", "--config", "big.lua")
      server:expect(says)
      server:stop()
    end
    scene:serve()
    for size, says in pairs { [64 * 1024] = '"ok":true', [64 * 1024 + 1] = "at most 64 KiB" } do
      local pipe, request = uv.new_pipe(), '{"words":["status"],"who":"a spec"'
      local function connect(done) pipe:connect(scene.folder .. "/data/control.sock", done) end
      assert.matches(says, reply_to(converse(pipe, connect, request .. (" "):rep(size - #request - 1) .. "}\n")))
    end
  end)

  it("HTTP connections; a request's headers; silence #long", function()
    scene:serve("--http", "127.0.0.1:0")
    local port = tonumber(scene:ctl("dashboard").url:match ":(%d+)/")
    local function ask(request)
      local tcp = uv.new_tcp()
      return converse(tcp, function(done) tcp:connect("127.0.0.1", port, done) end, request)
    end
    local function padded(size) return "GET /healthz HTTP/1.1\r\nHost: a\r\nPad: " .. ("x"):rep(size) .. "\r\n\r\n" end
    assert.matches(" 200 ", reply_to(ask(padded(15 * 1024))))
    assert.matches(" 431 ", reply_to(ask(padded(16 * 1024))))

    local silent = {}
    for number = 1, 511 do
      silent[number] = ask "GET"
    end
    assert.matches(" 200 ", reply_to(ask(padded(1))))
    ask "GET"
    assert.is_falsy(silent[1].ended)
    assert.matches(" 200 ", reply_to(ask(padded(1)))) -- only once the silent ones are closed
    process.wait_for("the first to be closed", function() return silent[1].ended end)
  end)
end)
