local inline = require "spec.support.inline"
local loss = require "spec.support.loss"
local test = require "moonwire.test"

describe("messages between clients", function()
  local folder, server, ada, ben, cleo

  local CLIENT = [[local mw = require "moonwire"
    mw.peer.on("n", function(from, value) print(">", from.name, value) end)
    mw.peer.on_ready(function(player) print(">", "ready", player.name) end)
    mw.on("denied", function(name, denial) print(">", name, denial.reason) end)
    mw.command("/@ <from:int> <to:int> [who:player]", {}, function(_, args)
      for n = args.from, args.to do mw.peer.send("n", n, args.who) end
    end)
    mw.command("/big@ <size:int>", {}, function(_, args) mw.peer.send("n", ("x"):rep(args.size)) end)]]

  local function start(link)
    link.dir = folder .. "/none"
    server = test.server(link)
    ada, ben = server:join("Ada", { mods = folder .. "/both" }), server:join("Ben", { mods = folder .. "/both" })
    cleo = server:join("Cleo", { mods = folder .. "/other", tap = true })
    server:advance(3)
    assert.same({ { "ready Ben" }, { "ready Ada" }, {} }, { inline.said(ada), inline.said(ben), inline.said(cleo) })
    ada.log, ben.log = {}, {}
  end

  before_each(function()
    folder = inline.folder()
    inline.write(folder, { ["none/.keep"] = "" })
    for path, name in pairs { ["/both/talk"] = "send", ["/other/else"] = "other" } do
      inline.write(
        folder .. path,
        { ["mod.lua"] = 'return { version = "1", side = "client" }', ["client.lua"] = CLIENT:gsub("@", name) }
      )
    end
  end)
  after_each(function() inline.remove(folder) end)

  it("arrive in order and exactly once through loss, stamped by the server, and reach nobody else", function()
    local _ <close> = loss.expect(0.25)
    start { latency = 0.05, jitter = 0.04, loss = 0.25, duplicates = 0.2 }
    local expected = {}
    for n = 1, 100 do
      expected[n] = "Ada " .. n
      if n % 10 == 0 then ada:say(("/send %d %d"):format(n - 9, n)) end
      server:advance(0.05)
    end
    server:advance(10)
    assert.same({ expected, {}, {} }, { inline.said(ben), inline.said(ada), inline.said(cleo) })
    assert.not_matches("talk", table.concat(cleo.traffic))
  end)

  it("go to one player, and the sender hears if that player lacks the mod", function()
    start {}
    local dan = server:join("Dan", { mods = folder .. "/both" })
    ada:say "/send 1 1 Dan"
    ada:say "/send 2 2 Cleo"
    assert.same({ { "ready Ada", "ready Ben", "Ada 1" }, { "ready Dan" } }, { inline.said(dan), inline.said(ben) })
    assert.same({ "ready Dan", "n absent" }, inline.said(ada))
  end)

  it("are limited in size and rate, and can be switched off, each with a clear error", function()
    start {}
    local function refused(line, problem)
      server:expect_error(problem)
      ada:say(line)
      assert.equal(1, inline.count(ada.log, problem))
    end
    refused("/bigsend 8190", "8193 bytes is too large for a peer message; the limit is 8192")
    refused("/send 1 41", "at most 20 messages a second, and 40 at once")
    server:ctl "peer_messages off"
    refused("/send 1 1", "operator has switched off messages between clients")
    assert.same({}, inline.said(ben))
  end)
end)

describe("messages between clients in rooms", function()
  local CLIENT = [[mw.peer.on("n", function(from, value) print(">", from.name, value) end)
    mw.peer.on_ready(function(player) print(">", "met", player.name) end)
    mw.on("denied", function(_, denial) print(">", type(denial.text) == "string" and denial.reason) end)
    mw.command("/send <n:int> [who:player]", {}, function(_, args) mw.peer.send("n", args.n, args.who) end)]]
  local server, hall, ada, ben, cleo

  --- What each has printed since the last call.
  local function news()
    server:advance(0.5)
    local all = {}
    for index, client in ipairs { ada, ben, cleo } do
      all[index], client.log = table.concat(inline.said(client), ", "), {}
    end
    return all
  end

  before_each(function()
    server = inline.serve { schema = "entity Hall {}", server = "", client = CLIENT }
    server:eval("m", 'mw.entity("Hall"):spawn({}, 1)')
    hall, ada, ben = server:entity("Hall", 1), server:join "Ada", server:join "Ben"
    server:place(ada, hall)
    cleo = server:join("Cleo", { tap = true })
    assert.same({ "met Ben", "met Ada, met Cleo", "met Ben" }, news())
  end)

  it("stay in the sender's room, and a recipient in another is absent", function()
    ada:say "/send 1"
    ben:say "/send 2"
    ben:say "/send 3 Ada"
    ada:say "/send 4 Cleo"
    assert.same({ "absent", "absent", "Ben 2" }, news())
  end)

  it("introduce two players each time that they come together", function()
    server:place(ben, hall)
    assert.same({ "met Ben", "met Ada", "" }, news())
    server:place(ben, nil)
    assert.same({ "", "met Cleo", "met Ben" }, news())
    hall:despawn()
    assert.same({ "met Ben, met Cleo", "met Ada", "met Ada" }, news())
  end)

  it("do not introduce two players who trade rooms", function()
    server:eval(
      "m",
      "mw.place(mw.find_player 'Ben', mw.room(mw.find_player 'Ada')); mw.place(mw.find_player 'Ada', nil)"
    )
    assert.same({ "met Cleo", "", "met Ada" }, news())
  end)

  it("tell a new generation only of those who are in its room now", function()
    server:reload("m", inline.files { client = CLIENT .. " -- changed" })
    assert.same({ "", "met Cleo", "met Ben" }, news())
  end)

  it("follow a move that is not yet a tick old", function()
    ben.node:call("line", "/send 1")
    server:command { "eval", "m", "mw.place(mw.find_player 'Ben', mw.room(mw.find_player 'Ada'))" }
    assert.same({ "met Ben, Ben 1", "met Ada", "" }, news())
  end)

  it("follow the moves that were made while they were switched off", function()
    server:ctl "peer_messages off"
    server:place(ben, hall)
    assert.same({ "", "", "" }, news())
    server:ctl "peer_messages on"
    assert.same({ "met Ben", "met Ada", "" }, news())
  end)

  it("keep to their rooms after a handover, with no new introductions", function()
    server:handover()
    server:advance(2)
    ben:say "/send 1"
    assert.same({ "", "", "Ben 1" }, news())
    server:place(ben, hall)
    assert.same({ "met Ben", "met Ada", "" }, news())
  end)
end)

describe("a mod's say in a join", function()
  it("turns a player away with its own reason, from their hello, before any state is sent", function()
    local server = inline.serve {
      schema = "entity E { text: string(9) }",
      server = [[mw.entity("E"):spawn { text = "<state>" }
        mw.admit(function(player, data)
          if not data or data.scenario ~= "north" then return mw.deny("scenario", "This game is on the north map.") end
        end)
        mw.on("ready", function(player) print(">", player.hello.data.scenario) end)]],
      client = 'mw.hello { scenario = mw.me.name == "Ada" and "north" or "south" }',
    }
    assert.is_true(server:join("Ada").ready)
    for _, client in ipairs { server:join("Ben", { tap = true }), server:join("Cleo", { scripts = false }) } do
      assert.equal("The server turned you away: This game is on the north map.", client.closed.text)
      assert.not_matches("<state>", table.concat(client.traffic))
    end
    assert.same({ "north" }, inline.said(server))
  end)

  it("lists the mods that differ, wanted and found, for a player who does not download", function()
    local folder = inline.folder(finally)
    inline.write(
      folder,
      { ["a/mod.lua"] = 'return { version = "0.9" }', ["b/mod.lua"] = 'return { version = "1.0.0" }' }
    )
    local closed = inline
      .serve_all({ a = { client = "-- a" }, b = {}, c = { client = "-- c" } })
      :join("Ada", { download = false, mods = folder }).closed
    assert.matches("\na: wanted 1.0.0 %(%x+%), found 0.9 %(%x+%)\nc: wanted 1.0.0 %(%x+%), found nothing$", closed.text)
  end)
end)

it("a listener of mw.peer.on_ready that is removed hears of no more players who were already there", function()
  local server = inline.serve {
    client = [[mw.command("/first", function()
      local remove
      remove = mw.peer.on_ready(function(player) print(">", player.name); remove() end)
    end)]],
  }
  local ada = server:join "Ada"
  server:join "Ben"
  server:join "Cy"
  ada:say "/first"
  assert.same({ "Ben" }, inline.said(ada))
end)
