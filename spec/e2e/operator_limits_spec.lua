local inline = require "spec.support.inline"
local process = require "spec.support.process"

describe("the limits of an operator's tools:", function()
  local scene, server

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", { server = 'mw.command("/x", {}, function() return "said" end)' })
    inline.write(scene.folder .. "/data", { moderators = "\xEF\xBB\xBFmoonwire-moderators 1\r\n\r\n" })
    for number = 1, 99 do
      local file <close> = assert(io.open(scene.folder .. "/data/moderators", "ab"))
      file:write(("%064x Number %d\r\n"):format(number, number))
    end
    server = scene:serve("--http", "127.0.0.1:0")
  end)
  after_each(function() scene:close() end)

  it("The body of an HTTP request; its nesting", function()
    local url, token = scene:ctl("dashboard").url:match "^(.*)/#token=(%x+)$"
    local function status_for(body)
      inline.write(scene.folder, { body = body })
      local args = { "-s", "--noproxy", "*", "-o", "answer", "-w", "%{http_code}", "--data-binary", "@body" }
      local curl =
        scene:spawn("curl", { "-H", "Authorization: Bearer " .. token, url .. "/api/bans", table.unpack(args) })
      curl:wait()
      return tonumber(curl.out)
    end
    local function nested(depth) return ('{"a":'):rep(depth) .. '"[[["' .. ("}"):rep(depth) end
    assert.same({ 200, 413 }, { status_for("{}" .. (" "):rep(65534)), status_for("{}" .. (" "):rep(65535)) })
    assert.same({ 200, 400 }, { status_for(nested(16)), status_for(nested(17)) })
  end)

  it("Moderators; a name", function()
    assert.matches("1 to 64 bytes", scene:run("ctl", "moderator", "add", ("x"):rep(65)).err)
    scene:ctl("moderator", "add", ("x"):rep(64))
    assert.matches("100 moderators already", scene:run("ctl", "moderator", "add", "Mia").err)
  end)

  it("Rehearsals and specs being made", function()
    local ada = scene:join "Ada"
    ada:type "/x"
    ada:expect "said"
    scene:write_mod("m", { server = 'mw.command("/x", {}, function() while true do end end)' })
    scene:start("ctl", "reload", "--rehearse")
    server:expect "ran: reload %-%-rehearse"
    assert.matches("being replayed already", scene:run("ctl", "reload", "--rehearse").err)
  end)
end)
