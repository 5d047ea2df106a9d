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

    scene:edit("mods/crewswap/locale/en.lua", "{name} is not yours to take.", "Hands off {name}!")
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

describe("the terminal client at 80x24", function()
  local scene, ada

  local FORM = [[local said = "nothing"
    local function submit(text) said = "got [" .. text .. "]" end
    mw.ui.panel("Early", function() return mw.settings.early and mw.ui.text "early bird" end)
    mw.ui.panel("Form", function()
      return not mw.settings.hidden and {
        mw.ui.text(said),
        mw.ui.input { label = "Name", value = "Zoë", max_bytes = 12, on_submit = submit },
        mw.ui.button { text = "Reset", on_click = function() said = "was reset" end },
      }
    end)]]

  local function play(parts)
    scene = process.scene()
    scene:write_mod("m", parts)
    scene:serve()
    ada = Terminal.open(scene, "ada", "join", scene.address, "--name", "Ada", "--home", "ada")
    ada:tmux("resize-window", "-x", "80", "-y", "24")
    ada:expect("\n╰" .. ("─"):rep(78) .. "╯\n")
  end

  after_each(function()
    ada:close()
    scene:close()
  end)

  it("edits a field, and keeps what is half typed through a reload, new panels and its own absence", function()
    play { schema = "setting early: bool = false\nsetting hidden: bool = false", client = FORM }
    ada:expect "Name › Zoë"
    ada:keys("Tab", "BSpace")
    ada:keys("-l", "世界")
    ada:expect "Name › Zo世界 "
    scene:ctl("set", "m.early", "on")
    scene:edit("mods/m/client.lua", '"nothing"', '"reloaded"')
    scene:ctl("reload", "m")
    ada:expect "reloaded"
    ada:keys("Left", "a")
    ada:expect "Name › Zo世a界 "
    scene:ctl("set", "m.hidden", "on")
    ada:expect "Name %(hidden%) › Zo世a界 "
    ada:keys "b"
    scene:ctl("set", "m.hidden", "off")
    ada:expect "Name › Zo世ab界 "
    ada:keys "Down"
    ada:keys "Enter"
    ada:expect "was reset"
    ada:click "Name ›"
    ada:tmux("set-buffer", "1\n世3")
    ada:tmux("paste-buffer", "-p")
    ada:expect "no more fits"
    ada:keys "Enter"
    ada:expect "got %[Zo世ab1 界%]"
    ada:expect "Name › Zoë "
  end)

  it("reaches every line of more panels than fit, and keeps the focus in sight", function()
    play {
      client = [[for panel = 1, 30 do
          local rows = {}
          for row = 1, 20 do
            rows[row] = { text = ("item %d.%d;"):format(panel, row), on_click = panel < 30 and print }
          end
          mw.ui.panel("P" .. panel, function() return mw.ui.list(rows) end)
        end]],
    }
    ada:expect "Tab %d+ more"
    ada:keys("-N", "29", "Tab")
    ada:expect("\27%[7m[^\n]* item 29%.1;", true)
    ada:keys "Up"
    ada:expect("\27%[7m[^\n]* item 28%.20;", true)
    ada:keys("Tab", "Tab")
    ada:expect "item 30%.1;"
    ada:keys("-N", "7", "NPage")
    ada:expect "item 30%.20;"
    ada:keys "Tab"
    ada:expect "│ Ada +%d+ ms │"
  end)

  it("tells a mod where the pointer is on its map", function()
    play {
      client = [[mw.ui.panel("Map", function()
          local at = mw.ui.pointer()
          return { mw.ui.text(at and ("at %.1f %.1f %s"):format(at.x, at.y, at.pressed) or "away"),
            mw.ui.map { x = 100, width = 46, height = 10 } }
        end)]],
    }
    ada:expect "away"
    ada:keys("-l", "\27[<35;3;4M")
    ada:expect "at 100%.5 1%.0 false"
    ada:keys("-l", "\27[<0;3;4M\27[<32;48;8M")
    ada:expect "at 145%.5 9%.0 true"
    ada:keys("-l", "\27[<0;48;8m")
    ada:expect "at 145%.5 9%.0 false"
    ada:keys("-l", "\27[<35;60;3M")
    ada:expect "away"
  end)
end)
