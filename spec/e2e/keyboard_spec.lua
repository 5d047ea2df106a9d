--- The terminal client on a pseudo-terminal whose other end is this spec, since tmux lacks the kitty keyboard protocol.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local CSI = "\27["
local QUERY, PUSH, POP = CSI .. "?u", CSI .. ">31u", CSI .. "<u"

--- The mod logs each change of its keys, and each text that is submitted.
local CLIENT = [[local was
  mw.on("tick", function()
    if not was then print "ticking" end
    local now = ""
    for _, key in ipairs { "w", "d", "+", "space", "left" } do
      if mw.ui.down(key) then now = now .. key end
    end
    if now ~= (was or "") then print("<" .. now .. ">") end
    was = now
  end)
  mw.ui.key("m", "mark", function() print "<mark>" end)
  mw.ui.panel("Form", function()
    return mw.ui.input { label = "Name", on_submit = function(text) print("<=" .. text .. ">") end }
  end)]]

describe("the terminal's keyboard", function()
  local scene, shell, read

  local function send(bytes) shell.stdin:write((bytes:gsub("%^", CSI))) end

  --- Waits for these bytes from the client, after those that were last waited for.
  local function expect(bytes)
    local function find() return select(2, shell.out:find(bytes, shell.seen, true)) end
    shell.seen = process.wait_for(function() return ("%q in %q"):format(bytes, shell.out:sub(-600)) end, find) + 1
  end

  --- Waits for the mod's next reports, which must be exactly these.
  local function reports(...)
    local wanted, found = { ... }, {}
    process.wait_for(function() return table.concat(wanted, "|") .. " in " .. table.concat(found, "|") end, function()
      found = {}
      for report in inline.read(scene.folder .. "/log"):gmatch "<([^>\n]*)>" do
        found[#found + 1] = report
      end
      return #found >= read + #wanted
    end)
    assert.same(wanted, { table.unpack(found, read + 1) })
    read = #found
  end

  --- Starts the client under a shell with job control, which says when the client stops or ends.
  local function start(has_protocol)
    local client = table.concat({ process.binary, scene:arguments("join", scene.address, "--home", "ada") }, " ")
    inline.write(scene.folder, {
      ["play.sh"] = ([[set -m; trap : INT; ulimit -c 0; stty rows 24 cols 80; before=$(stty -g)
        TERM=xterm-256color SDL_AUDIODRIVER=dummy sh -c 'echo $$ >pid; exec %s 2>log'
        if [ $? = 148 ]; then echo suspended; read -r line; fg; fi
        [ "$before" = "$(stty -g)" ] && echo "ended cleanly"]]):format(client),
    })
    shell, read = scene:spawn("script", { "-qfc", "exec bash play.sh", "/dev/null" }), 0
    expect(QUERY)
    if has_protocol then
      send "^?0u"
      expect(PUSH .. QUERY)
      send "^?31u"
    end
    expect "Name"
    expect "mark"
    process.wait_for("the mod's tick", function() return inline.read(scene.folder .. "/log"):find "ticking" end)
  end

  local function signal(name) uv.kill(tonumber(inline.read(scene.folder .. "/pid")), name) end

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", { client = CLIENT })
    scene:serve()
  end)

  after_each(function() scene:close() end)

  it("holds keys until their release, and lets go of them at a loss of focus and for typing", function()
    start(true)
    send "^119;;119u"
    reports "w"
    send "^100:68;2;68u^1;1:1D"
    reports "wdleft"
    send "^119;1:3u^1;1:3D"
    reports "d"
    send "^100;1:3u"
    reports ""
    send "^61:43;2;43u^32;;32u"
    reports "+space"
    send "^61;1:3u"
    reports "space"
    send "^O"
    reports ""

    send "^119;;119u"
    reports "w"
    send "^9u"
    reports ""
    send "^100;;100u^101;;233u^101;1:2;233u^127u^97:65;2u^0;;19990:30028u^57441;2u^1114112u^55296u^;;;;u^13u"
    reports "=déA世界"
    send "^100;1:2;100u^109;;109u^109;1:3u" -- a key that went down during the typing still repeats
    reports "mark"
    send "^47;;47u^119;;119u^27u^109;;109u"
    reports "mark"

    send "^109;;109u^119;1:" -- the rest of the sequence comes in a later frame
    reports "mark"
    send "1;119u"
    reports "w"
  end)

  it("infers holding from auto-repeat on a terminal without the protocol, which it never turns on", function()
    start(false)
    send "w"
    reports("w", "")
    send "\tw^200~d\r\nd\n^201~\r"
    reports "=wd d"
    send "^200~/help\r\n/quit\n^201~" -- outside a field, each pasted line is sent
    expect "ended cleanly"
    assert.is_nil(shell.out:find(PUSH, 1, true) or shell.out:find(POP, 1, true))
  end)

  it("keeps the microphone open for as long as F2 is held", function()
    start(true)
    send "^Q"
    expect "MIC ON"
    local since = uv.now()
    process.wait_for("a long press", function() return uv.now() > since + 500 end)
    send "^1;1:2Q^1;1:3Q^13~"
    expect "F2 opens" -- F3 says this only while the microphone is closed
  end)

  it("gives the terminal back while it is suspended, releases the keys, and ends at Ctrl+C", function()
    start(true)
    send "^119;;119u"
    reports "w"
    send "^122;5u"
    for _, bytes in ipairs { POP, CSI .. "?1003l", CSI .. "?1049l", "suspended" } do
      expect(bytes)
    end
    send "\n"
    expect(CSI .. "?1049h")
    expect(PUSH)
    reports ""
    send "^1089::99;5u" -- as a Russian layout sends it
    for _, bytes in ipairs { POP, CSI .. "?1049l", "ended cleanly" } do
      expect(bytes)
    end
  end)

  for _, name in ipairs { "sigterm", "sigquit", "sigabrt" } do
    it("gives the terminal back at " .. name, function()
      start(true)
      signal(name)
      for _, bytes in ipairs { POP, CSI .. "?2004l", CSI .. "?1003l", CSI .. "?1049l", "ended cleanly" } do
        expect(bytes)
      end
    end)
  end
end)
