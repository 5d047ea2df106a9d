--- How the program finds its player's language, and keeps it.
local Terminal = require "spec.support.terminal"
local process = require "spec.support.process"

describe("the program", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:copy_shipped_mods()
  end)

  after_each(function() scene:close() end)

  it("speaks the language of its environment, unless it is given one, also after reconnecting", function()
    local server = scene:serve "chat"
    local function join(name, ...)
      local arguments = { scene:arguments("join", scene.address, "--headless", "--name", name, "--home", name, ...) }
      return scene:spawn(
        "env",
        { "LC_ALL=", "LC_MESSAGES=", "LANGUAGE=", "LANG=de_DE.UTF-8", process.binary, table.unpack(arguments) }
      )
    end
    local ada, ben = join "Ada", join("Ben", "--language", "en")
    ada:expect "Ada ist beigetreten%."
    ben:expect "Ben joined%."
    ada:expect "joined 127"
    server:stop()
    ada:expect "Der Server wurde beendet: Er wird heruntergefahren oder neu gestartet. Neuer Versuch in"
    scene:serve("--listen", scene.address, "chat")
    ada:expect "Wieder verbunden%."
    ada:type "/w Ada hallo"
    ada:expect "Ada flüstert: hallo"
  end)

  it("draws the terminal's own words in it", function()
    local ada = Terminal.open(scene, "ada", "host", "crewswap", "--listen", "127.0.0.1:0", "--language", "de")
    local ok, problem = pcall(function()
      ada:expect "Host auf 127.*Bereit zum Wechseln"
      ada:expect "Spieler %(1%).*/help Befehle"
    end)
    ada:close()
    assert(ok, problem)
  end)
end)
