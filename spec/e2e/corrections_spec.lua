local Terminal = require "spec.support.terminal"
local json = require "dkjson"
local process = require "spec.support.process"

describe("a client's corrections", function()
  local scene, player

  --- Each /guess is predicted wrongly.
  local function serve(word)
    local rule = 'mw.handle("guess", function() local box = mw.entity "Box":get "a"; '
      .. "box.size = box.size + (mw.predicting() and 1 or 100) end)"
    scene:write_mod("m", {
      schema = ("entity Box { size: int }\nrequest guess %s by anyone {}"):format(word),
      server = 'mw.entity "Box":spawn({}, "a"); ' .. rule,
      client = (word == "" and "" or rule)
        .. ' mw.command("/guess", {}, function() mw.ask "guess"; mw.ui.toast "answered"; print "answered" end)',
    })
    scene:serve()
  end

  before_each(function() scene = process.scene() end)
  after_each(function()
    if player then player:close() end
    player = nil
    scene:close()
  end)

  it("are printed by a headless client and by bots", function()
    serve "predicted"
    for _, case in ipairs {
      { "/connection", "join", "--headless", "--home", "ada" },
      { "/status", "bots", "--count", "1" },
    } do
      local client = scene:start(case[2], scene.address, table.unpack(case, 3))
      client:expect "joined"
      client:type "/guess"
      client:expect "answered"
      client:type(case[1])
      local status = json.decode(client:expect "%b{}")
      assert.equal(1, status.corrections)
      assert.is_number(status.ping or status.joined)
    end
  end)

  for language, word in pairs { en = "corrections", de = "Korrekturen" } do
    it("are on the top line of a small terminal, in " .. language, function()
      serve "predicted"
      player = Terminal.open(scene, "ada", "join", scene.address, "--home", "ada", "--language", language)
      player:tmux("resize-window", "-x", "80", "-y", "24")
      player:expect("^[^\n]*127.0.0.1[^\n]*  %d+ ms, " .. word .. ": 0 *\n")
      player:keys("/guess", "Enter")
      player:expect("^[^\n]*  %d+ ms, " .. word .. ": 1 *\n")
    end)
  end

  it("are not shown in a game without predicted messages", function()
    serve ""
    player = Terminal.open(scene, "ada", "join", scene.address, "--home", "ada")
    player:expect "Players %(1%)"
    player:keys("/guess", "Enter")
    player:expect "answered"
    assert.is_nil(player:screen():find "correction")
  end)
end)
