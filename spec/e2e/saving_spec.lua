local Terminal = require "spec.support.terminal"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

--- Buys baskets of one server and two cables as fast as it may. A purchase changes three saved things, and with the
--- ledger a fourth, in the store.
local BUYER = {
  depends = "datacenter",
  server = [[local Company = mw.entity "datacenter.Company"
    mw.on("load", function()
      if mw.store.get "funded" then return end
      Company:get("company").money = 1000000000
      mw.store.set("funded", true)
    end)
    Company:on("change", function(company, field)
      if field == "stock" then mw.store.set("ledger", company.stock.server) end
    end)
    mw.command("/audit", {}, function()
      local company = Company:get "company"
      local spent, stock = 1000000000 - company.money, company.stock
      return ("%d %d %d %d"):format(stock.server, stock.cable, spent, mw.store.get "ledger" or 0)
    end)]],
  client = [[for _ = 1, 2 do
      mw.task(function()
        while mw.ask("datacenter.checkout", { basket = { server = 1, cable = 2 } }) do print "bought" end
      end)
    end]],
}

describe("a server's data on disk", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:copy_shipped_mods()
    scene:write_mod("buyer", BUYER)
  end)
  after_each(function() scene:close() end)

  --- How many purchases there are, each of which must be whole.
  local function audit()
    local servers, cables, spent, ledger = scene:ctl("audit").text:match "(%d+) (%d+) (%d+) (%d+)"
    assert.same({ servers * 2, servers * 320, servers + 0 }, { cables + 0, spent + 0, ledger + 0 })
    return servers + 0
  end

  local function answered(client) return select(2, client.out:gsub("bought", "")) end

  local function kill_during_purchases(rounds)
    math.randomseed(1)
    local least, unanswered = 0, 0
    for _ = 1, rounds do
      local server = scene:serve("buyer", "--tick", "200")
      local saved = audit()
      assert.is_true(saved >= least)
      unanswered = unanswered + saved - least
      local client = scene:join "Ada"
      client:expect "bought"
      uv.sleep(math.random(0, 60))
      server:stop "sigkill"
      uv.sleep(20) -- for answers that had left
      client:stop "sigkill"
      least = saved + answered(client)
    end
    scene:serve "buyer"
    assert.is_true(audit() >= least)
    return least, unanswered
  end

  it("loses no answered purchase to kill -9, and never shows half of one", function() kill_during_purchases(4) end)

  it(
    "does so for 200 rounds #long",
    function() print(("\n%d purchases; %d were saved but not answered in time"):format(kill_during_purchases(200))) end
  )

  it("stops when the disk is full, and no answer has claimed what was not written", function()
    scene:serve("buyer"):stop()
    local server = scene:spawn("prlimit", { "--fsize=200000", process.binary, "serve", "buyer", "--listen", ":0" })
    scene.address = server:expect "listening on (%S+)"
    local client = scene:join("Ada", "--no-reconnect")
    assert.same({ 1, 1 }, { server:wait(), client:wait() })
    assert.matches("cannot write to data/world.db: .*The server stops", server.err)
    assert.matches("The server could not save", client.err)
    scene:serve "buyer"
    assert.is_true(answered(client) > 0)
    assert.equal(answered(client), audit())
  end)

  it("does not start on a full disk, and says why once", function()
    scene:serve("buyer"):stop()
    local server = scene:spawn("prlimit", { "--fsize=1000", process.binary, "serve", "buyer", "--listen", ":0" })
    assert.equal(1, server:wait())
    assert.equal(1, select(2, server.err:gsub("cannot write to data/world.db", "")), server.err)
  end)

  it("is backed up from a live server, and a backup starts another", function()
    scene:serve "buyer"
    scene:join("Ada"):expect "bought"
    local before = audit()
    scene:ctl("backup", "copy.db")
    assert.matches("already exists", scene:run("ctl", "backup", "copy.db").err)
    assert.matches("cannot write the backup", scene:run("ctl", "backup", "nowhere/copy.db").err)
    inline.write(scene.folder, { ["restored/world.db"] = inline.read(scene.folder .. "/copy.db") })
    scene:serve("buyer", "--data", "restored")
    assert.is_true(scene:run("ctl", "--data", "restored", "audit").out:match "%d+" + 0 >= before)
  end)

  it("is refused to a second server, even one with no control socket", function()
    scene:start("host", "chat", "--offline", "--headless"):expect "joined"
    assert.matches("another server is using data/world.db", scene:run("serve", "chat", "--listen", ":0").err)
  end)

  for what, command in pairs {
    socket = { "serve", "--listen=127.0.0.1:0" },
    lock = { "host", "--offline", "--headless" },
  } do
    it(("is taken over from a killed server that still holds its %s for a moment"):format(what), function()
      local old = scene:start(command[1], "chat", table.unpack(command, 2))
      old:expect(what == "socket" and "listening on" or "joined")
      uv.kill(old.pid, "sigstop") -- like a killed one that waits for the disk, it holds its files and answers nothing
      local new = scene:start("serve", "chat", "--listen=127.0.0.1:0")
      uv.sleep(500)
      old:stop "sigkill"
      new:expect "listening on"
    end)
  end

  it("is refused when it is newer or damaged, and left as it was", function()
    scene:serve("buyer"):stop()
    local good = inline.read(scene.folder .. "/data/world.db")
    for _, case in ipairs {
      { good:sub(1, 63) .. "\99" .. good:sub(65), "it has format 99, from a newer Moonwire" },
      { "", "it is empty, or not Moonwire's" },
      { ("junk"):rep(2000), "it is damaged" },
      { good:sub(1, #good // 2), "it is damaged" },
      { good:sub(1, 4096) .. ("\255"):rep(4096) .. good:sub(8193), "it is damaged" },
      { good:gsub("\5\5money\3", "\5\5money\9"), "it is damaged %(a row of entities does not match its checksum%)" },
    } do
      inline.write(scene.folder, { ["data/world.db"] = case[1] })
      local refused = scene:run("serve", "buyer", "--listen", ":0")
      assert.equal(1, refused.code)
      assert.matches("cannot use data/world.db: " .. case[2], refused.err)
      assert.matches(case[2]:find "newer" and "Update Moonwire" or "its -wal and -running files", refused.err, 1, true)
      assert.is_true(case[1] == inline.read(scene.folder .. "/data/world.db"))
    end
  end)

  it("is refused after a crash if its newest commits are damaged or gone, until the operator accepts that", function()
    local server = scene:serve "buyer"
    scene:ctl("set", "datacenter.start_money", "1")
    scene:ctl "save"
    scene:ctl("set", "datacenter.start_money", "2")
    server:stop "sigkill"
    local wal = inline.read(scene.folder .. "/data/world.db-wal")
    local damaged = wal:sub(1, 199) .. string.char(wal:byte(200) ~ 1) .. wal:sub(201)
    inline.write(scene.folder, { ["data/world.db-wal"] = damaged })
    assert.matches("its last %d+ commits are missing", scene:run("serve", "buyer", "--listen", ":0").err)
    assert.is_true(damaged == inline.read(scene.folder .. "/data/world.db-wal"))
    os.remove(scene.folder .. "/data/world.db-running")
    scene:serve "buyer"
    assert.equal(1, scene:ctl("settings").settings["datacenter.start_money"])
  end)

  it("stops the server when it is removed, and no save is claimed", function()
    local server = scene:serve "buyer"
    os.remove(scene.folder .. "/data/world.db")
    assert.matches("it has been removed", scene:run("ctl", "save").err)
    assert.equal(1, server:wait())
  end)
end)

describe("a host and three joiners", function()
  it("build together in the terminal", function()
    local scene, terminals = process.scene(), {}
    finally(function()
      for index = #terminals, 1, -1 do
        terminals[index]:close()
      end
      scene:close()
    end)
    scene:copy_shipped_mods()
    terminals[1] = Terminal.open(scene, "ada", "host", "datacenter", "barista", "--name", "Ada", "--listen", ":0")
    local address = terminals[1]:expect "listening on (%S+)"
    for index, name in ipairs { "Ben", "Cleo", "Dan" } do
      terminals[index + 1] = Terminal.open(scene, name, "join", address, "--name", name, "--home", name)
    end
    for _, terminal in ipairs(terminals) do
      terminal:tmux("resize-window", "-x", "120", "-y", "44")
    end
    local ada, ben, cleo, dan = table.unpack(terminals)
    local function click(terminal, text, sign)
      terminal:expect(text)
      terminal:click(text)
      terminal:expect(sign)
    end

    ada:expect "Players %(4%)"
    for _, item in ipairs { "rack", "server", "switch", "cable" } do
      click(ada, "Buy " .. item, "Buy " .. item .. "[^\n]*× 1")
    end
    click(ada, "Check out", "Paid %$910")
    click(ben, "Carry rack", "Put back rack")
    dan:expect "Ben[^\n]*%[rack%]"
    ben:drag({ 5 }, 16)
    cleo:expect "█" -- the rack leaves the stock as it is put down, which moves the rows
    click(cleo, "Carry switch", "Put back switch")
    click(cleo, "█", "1 empty")
    ben:expect "in use: Cleo"
    click(cleo, "1 empty", "click to set up")
    click(cleo, "click to set up", "/24 v1")
    cleo:click "Finish"
    process.wait_for("the rack to be free", function() return not dan:screen():find "in use" end)
    click(dan, "Carry server", "Put back server")
    click(dan, "█", "2 empty")
    click(dan, "2 empty", "offline")
    click(dan, "Carry cable", "Put back cable")
    click(dan, "1 switch", "cable from here")
    click(dan, "2 server", "online")
    process.wait_for("Ben's rows to move", function() return not ben:screen():find "Carry cable" end)
    click(ben, "Accept Fern Mail", "│ Fern Mail")
    ada:keys("-l", "/save together\r")
    cleo:expect 'saved as "together"'
  end)
end)
