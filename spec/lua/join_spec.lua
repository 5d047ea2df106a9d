local inline = require "spec.support.inline"
local lfs = require "lfs"

local MOD = {
  schema = "entity Box { holder: player? }\nrequest poke by anyone",
  server = [[local box = mw.entity("Box"):get "a" or mw.entity("Box"):spawn({}, "a")
    mw.handle("poke", function(player) box.holder = player end)
    mw.command("/hello", {}, function(player)
      return player.hello and ("%s %s"):format(#player.hello.build, player.hello.probes.screen)
    end)
    mw.command("/kick <who:player>", {}, function(_, args) args.who:kick "Out." end)
    mw.on("join", function(p) print(">", "join", p.name, p.id, p:status(), #mw.players(), p.hello) end)
    mw.on("ready", function(player) print(">", "ready", player.name) end)
    mw.on("leave", function(player, why) print(">", "leave", player.name, why, player.online, #mw.players()) end)]],
  client = [[mw.probe("screen", function() return mw.me.name ~= "Broken", "too small" end)
    mw.on("join", function(player) print(">", "join", player.name, player.account) end)
    mw.on("leave", function(player, why) print(">", "leave", player.name, why) end)]],
}

describe("joining", function()
  local server
  before_each(function() server = inline.serve(MOD, { latency = 0.02, max_players = 3 }) end)

  it("fires join before the hello, then ready, and leave at the end", function()
    server:join("Ada"):leave()
    assert.same({ "join Ada 1 loading 1 nil", "ready Ada", "leave Ada quit false 0" }, inline.said(server))
  end)

  it("tells other clients who comes and goes, never their account", function()
    local ada = server:join "Ada"
    server:join("Ben"):leave()
    assert.same({ "join Ben nil", "leave Ben quit" }, inline.said(ada))
  end)

  it("gives a late joiner the state, with the name of a player who has left", function()
    local ada = server:join "Ada"
    ada:ask "poke"
    ada:leave()
    local holder = server:join("Ben"):entity("Box", "a").holder
    assert.same({ "Ada", false }, { holder.name, holder.online })
  end)

  it("keeps the hello table, forgets it at a disconnect, and starts over for the same player", function()
    local ada = server:join "Ada"
    assert.equal("64 true", ada:say "/hello")
    ada:leave()
    server:join "Ada"
    assert.same({ "join Ada 1 loading 1 nil", "ready Ada" }, { table.unpack(inline.said(server), 4) })
  end)

  it("replaces an account's first connection with its second", function()
    local first = server:join "Ada"
    server:join("Ada2", { account = "Ada" })
    assert.equal("replaced", first.closed.reason)
    assert.same(
      { "leave Ada replaced false 0", "join Ada2 1 loading 1 nil", "ready Ada2" },
      { table.unpack(inline.said(server), 3) }
    )
  end)

  it("says plainly that the server is full, but lets an account replace itself", function()
    for _, name in ipairs { "A", "B", "C" } do
      server:join(name)
    end
    assert.same({ reason = "full", text = "The server is full (3 of 3 players)." }, server:join("D").closed)
    assert.is_true(server:join("C").ready)
  end)

  it("refuses a name that is taken, empty, too long or not plain text", function()
    server:join "Ada"
    for _, name in ipairs { "ADA", " ", ("é"):rep(25), "a\27[2J", "a\u{202E}b", "\xff", "#1" } do
      assert.equal("name", server:join(name).closed.reason)
    end
    assert.is_true(server:join(("é"):rep(24)).ready)
  end)

  it("tells a kicked player why", function()
    local ada = server:join "Ada"
    server:ctl "/kick Ada"
    assert.equal("You were kicked: Out.", ada.closed.text)
  end)

  it("marks a failed probe broken: told once, inactive, without state, and still connected", function()
    local broken = server:join "Broken"
    assert.equal("broken", server:player("Broken"):status "m")
    assert.equal("inactive", select(2, broken:ask "poke").reason)
    server:reload("m", inline.files { client = MOD.client .. " -- edited" })
    server:advance(70)
    assert.equal(
      1,
      inline.count(broken.chat, 'Rejoin to try again. (m is broken: the probe "screen" failed: too small)')
    )
    assert.same({ 1, nil, nil }, { #broken.chat, broken:entity("Box", "a"), broken.closed })
    assert.equal(0, inline.count(server.log, "ready\tBroken"))
  end)

  it("lets a client without scripts use commands, and sends it neither mods nor state", function()
    local ada = server:join("Ada", { scripts = false })
    assert.equal("none", server:player("Ada"):status "m")
    assert.matches("/kick", ada:say "/help")
    assert.matches("no mod running on this client", inline.error_of(ada.entity, ada, "Box", "a"))
  end)

  it("asks for a missing hello every 5 s, 12 times, then calls the copy stale until it comes", function()
    local ada = server:join("Ada", { wait = false })
    server.world:wait_for("the handshake", function() return server:player "Ada" end)
    ada.paused = true
    local function progress(seconds)
      server:advance(seconds)
      local player = select(2, server:command "players").players[1]
      return { player.hello_asks, player.mod_status.m }
    end
    assert.same({ 0, "loading" }, progress(4.9))
    assert.same({ 1, "loading" }, progress(0.2))
    assert.same({ 12, "loading" }, progress(55))
    assert.same({ 12, "stale" }, progress(60))
    ada.paused = false
    assert.same({ 12, "ready" }, progress(1))
  end)

  it("follows the server's clock", function()
    server:reload("m", inline.files { client = 'mw.command("/now", {}, function() return tostring(mw.now()) end)' })
    server:advance(100)
    local ada = server:join "Ada"
    local before = server:now()
    assert.near(before, tonumber(ada:say "/now"), 0.08)
  end)
end)

describe("downloads", function()
  local BIG =
    { client = 'print "> running"', ["assets/big.bin"] = inline.noise(500000), ["server/secret.lua"] = "-- hush" }

  --- The cached files that hold this text.
  local function files_with(cache, part)
    local found = {}
    for name in lfs.dir(cache .. "/files-1") do
      local path = cache .. "/files-1/" .. name
      found[#found + 1] = name:find "^%x+$" and inline.read(path):find(part, 1, true) and path or nil
    end
    return found
  end

  it("report progress, and leave the server's half behind", function()
    local cache = inline.folder(finally)
    local server = inline.serve(BIG)
    local ada, steps = server:join("Ada", { cache = cache, wait = false }), {}
    server.world:wait_for("the join", function()
      local progress = ada.node:call("screen").progress
      steps[progress and progress.received or 0] = true
      return ada.ready
    end)
    assert.is_true(#require("moonwire.text").sorted_keys(steps) > 10)
    assert.same(
      { 1, 0, 0 },
      { #files_with(cache, "running"), #files_with(cache, "hush"), #files_with(cache, "secret") }
    )
  end)

  it("come from the cache the second time, unless it was tampered with", function()
    local cache = inline.folder(finally)
    local server = inline.serve(BIG)
    local function bytes_to_join()
      local ada = server:join("Ada", { cache = cache })
      assert.same({ "running" }, inline.said(ada))
      return ada.node:call("traffic").bytes_in
    end
    assert.is_true(bytes_to_join() > 500000)
    assert.is_true(bytes_to_join() < 1000)
    local script, asset = files_with(cache, "running")[1], files_with(cache, BIG["assets/big.bin"])[1]
    inline.write("", { [script] = inline.read(script):gsub("running", "altered"), [asset] = inline.noise(500000, 2) })
    assert.is_true(bytes_to_join() > 500000)
    assert.is_true(bytes_to_join() < 1000)
  end)

  it("can be switched off: what is missing is listed, and a later build makes the copy stale", function()
    local cache = inline.folder(finally)
    local server = inline.serve(MOD)
    assert.matches("m: wanted 1.0.0 %(%x+%), found nothing", server:join("Ada", { download = false }).closed.text)
    server:join("Ada", { cache = cache })
    local ada = server:join("Ada", { cache = cache, download = false })
    assert.is_true((ada:ask "poke"))

    server:reload("m", inline.files { client = "" })
    server:advance(120)
    assert.same({ "stale", "inactive" }, { server:player("Ada"):status "m", select(2, ada:ask "poke").reason })
    assert.same({ 1, 12 }, { #ada.chat, select(2, server:ctl "players").players[1].hello_asks })
    server:rollback "m"
    assert.is_true((ada:ask "poke"))
  end)
end)

describe("a player's own mods", function()
  it("run if they are client-only, unless the server has one of that name", function()
    local folder = inline.folder(finally)
    for _, name in ipairs { "m", "own" } do
      inline.write(folder .. "/" .. name, {
        ["mod.lua"] = 'return { version = "1.0.0", side = "client" }',
        ["client.lua"] = ('print "> my %s"'):format(name),
      })
    end
    local ada = inline.serve({ client = 'print "> the server\'s m"' }):join("Ada", { mods = folder })
    assert.same({ "the server's m", "my own" }, inline.said(ada))
    assert.same({}, select(2, require("moonwire.test").server({ dir = folder }):ctl "mods").mods)
  end)
end)
