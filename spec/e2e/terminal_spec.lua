local Terminal = require "spec.support.terminal"
local process = require "spec.support.process"

describe("the terminal client", function()
  local scene, ada, ben

  before_each(function()
    scene = process.scene()
    scene:copy_shipped_mods()
    ada = Terminal.open(scene, "ada", "host", "crewswap", "chat", "--name", "Ada", "--listen", ":0", "--watch")
    local address = ada:expect "listening on (%S+)"
    scene:ctl("set", "crewswap.simulate", "off")
    scene:ctl("set", "crewswap.cooldown", "0")
    ada:expect "Mara Voss[^\n]*Ada │"
    ben = Terminal.open(scene, "ben", "join", address, "--name", "Bén", "--home", "ben")
    ben:expect "Idris Okafor[^\n]*Bén │"
  end)

  after_each(function()
    ben:close()
    ada:close()
    scene:close()
  end)

  it("swaps crew by keyboard and mouse, and shows edited wording and styles without a reconnect", function()
    ada:keys("Down", "Down", "Down", "Enter")
    ben:expect "Noor Haddad[^\n]*Ada │"
    ben:click "Tomas"
    ada:expect "Tomas Lindqvist[^\n]*Bén │"
    ben:click "Mara"
    ben:expect("\27%[38;5;203mMara Voss is not yours to take", true)

    scene:edit("mods/crewswap/shared/rules.lua", "{name} is not yours to take.", "Hands off {name}!")
    scene:edit("mods/crewswap/shared/rules.lua", 'taken = "grey"', 'taken = "magenta"')
    ada:expect("\27%[38;5;176m +Tomas", true)
    ben:expect("\27%[38;5;176m +Noor", true)
    ben:click "Mara"
    ben:expect "Hands off Mara Voss!"
    local status = scene:ctl "status"
    assert.same({ 2, 0 }, { status.handshakes, status.leaves })
  end)

  it("offers chat only while a mod takes it", function()
    ben:expect "move  type to chat  /help"
    scene:ctl("unload", "chat")
    ben:expect "move  /help"
  end)

  it("reorders by dragging and by Shift, and a drag that comes back is no click", function()
    local noor = ben:line_of "Noor"
    ben:drag { noor, noor + 1, noor }
    ben:drag { noor, noor + 1, noor + 2 }
    ben:expect "Yuki[^\n]*\n[^\n]*Noor"
    ben:keys "S-Up"
    ben:expect "Noor[^\n]*\n[^\n]*Yuki"
    ada:expect "Idris Okafor[^\n]*Bén │"
  end)

  it("chats in any script, edits the line, lists players with their ping, and follows a resize", function()
    ben:keys("-l", "héllo 世界x")
    ben:keys("BSpace", "Home", "DC", "H", "Enter")
    ada:expect "│ Bén: Héllo 世界 +│"
    ada:expect "│ Bén +%d+ ms │"
    scene:ctl("say", "\27[2J\27]0;owned\7")
    ada:expect '#server: "?\\x1B%[2J'

    ben:tmux("resize-window", "-x", "50", "-y", "40")
    ben:expect("\n╰" .. ("─"):rep(48) .. "╯\n╭─ You")
    ben:tmux("resize-window", "-x", "25", "-y", "8")
    ben:expect "Make the window larger"
  end)
end)
