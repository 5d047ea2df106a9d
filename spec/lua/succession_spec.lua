--- A host with a standby when something else goes wrong too: it restarts, its disk fails, or a stranger interferes.
local core = require "moonwire.core"
local inline = require "spec.support.inline"
local invite = require "moonwire.shared.invite"
local text = require "moonwire.text"

local MOD = {
  schema = [[
entity Purse saved { gold: int }
request buy by anyone rate(100/s) {} -> { gold: int }
]],
  server = [[
local Purse = mw.entity "Purse"
mw.handle("buy", function()
  local purse = Purse:get "bank" or Purse:spawn({}, "bank")
  purse.gold = purse.gold + 1
  return { gold = purse.gold }
end)
mw.on("join", function(player) mw.voice(player, "everyone") end)
mw.on_speaking(function(_, is_speaking) print(">", "speaking", is_speaking) end)
]],
}

local HOST, STANDBY, PLAYERS = 1, 2, 3

local server, folder

local function state_of(member) return member.node:call("status").standby end

--- Starts a server's node afresh on its old port, as after `kill -9`.
local function boot(member, more)
  local options = { dir = "mods", mods = { "m" }, overlays = server.options.files, virtual_clock = true }
  options.host, options.port, options.secret, options.budget_ms = "127.0.0.1", member.port, member.secret, 10000
  for key, value in pairs(more) do
    options[key] = value
  end
  member.node:close()
  server.world.simnet.set_machine(member.machine or 0)
  server.world.simnet.set_port(member.port)
  member.node = core.node()
  member.node:call("serve", options)
end

local function block(a, b, is_blocked)
  server.world.simnet.block(a, b, is_blocked)
  server.world.simnet.block(b, a, is_blocked)
end

local function join(name, options)
  server.world.simnet.set_machine(PLAYERS)
  local player = server:join(name, options)
  player.machine = PLAYERS
  return player
end

local function add_standby(player)
  local standby = server:standby(player)
  standby.machine = STANDBY
  server:advance(0.1)
  return standby
end

local function offer(more)
  local member = { node = core.node(), log = {} }
  more.dir, more.host, more.port = "mods", "127.0.0.1", 0
  more.standby_for = { direct = { host = "127.0.0.1", port = server.port } }
  member.key = member.node:call("serve", more).key
  table.insert(server.world.members, member)
  server:advance(1.5)
  return member
end

describe("succession:", function()
  before_each(function()
    folder = os.tmpname()
    assert(os.remove(folder) and os.execute("mkdir " .. folder))
    server = inline.serve(MOD, { latency = 0.02, loss = 0 })
    server.machine = HOST
  end)

  after_each(function()
    server.world.simnet.heal()
    os.execute("rm -r " .. folder)
  end)

  describe("a host that restarts, and waits for its standby's answer,", function()
    local ada, options

    before_each(function()
      options = { database = folder .. "/world.db", password = "sesame" }
      boot(server, options)
      ada = join("Ada", { password = "sesame" })
      add_standby()
    end)

    it("tells a client that knew it before to start afresh", function()
      block(HOST, STANDBY, true)
      block(PLAYERS, STANDBY, true)
      boot(server, options)
      server.world:wait_for("Ada's call", function() return server.node:call("traffic").handshakes > 0 end)
      block(HOST, STANDBY, false)
      server:advance(10)
      assert.same({ "reset", 0 }, { ada.closed and ada.closed.reason, inline.count(server.log, "Ada joined") - 1 })
    end)

    it("takes no ballots, so a standby that it cannot reach takes over", function()
      block(HOST, STANDBY, true)
      block(PLAYERS, STANDBY, true)
      boot(server, options)
      server:advance(10)
      block(PLAYERS, STANDBY, false)
      server:advance(10)
      assert.same({ "in_doubt", "none" }, { state_of(server), state_of(server.next_host) })
      assert.same({ gold = 1 }, ada:ask "buy")
    end)

    it("asks a player who comes meanwhile for the password", function()
      server.next_host.paused = true
      boot(server, options)
      local ben = join("Ben", { password = "sesame", wait = false })
      server:advance(1)
      server.next_host.paused = false
      server:advance(2)
      assert.same({ true }, { ben.ready, ben.closed })
    end)

    it("keeps its invites good", function()
      local pass = invite.read(select(2, server:ctl "invite").invite).pass
      boot(server, options)
      server:advance(2)
      local ben = { node = core.node(), log = {} }
      ben.node:call("join", { host = "127.0.0.1", port = server.port, name = "Ben", pass = pass })
      table.insert(server.world.members, ben)
      server:advance(1)
      assert.equal("playing", ben.node:call "phase")
    end)

    it("learns of the later reign from a standby that has since handed the game on", function()
      local first = { node = server.node, port = server.port, secret = server.secret, log = {} }
      server.paused = true
      server.node:close()
      server.node, server.port = server.next_host.node, server.next_host.port
      server.world:remove(server.next_host)
      server.next_host, server.paused = nil, nil
      server.world:wait_for("the takeover", function() return state_of(server) == "none" end)
      server:standby()
      assert(server:command "handover")
      server:advance(2)
      first.node = core.node()
      boot(first, options)
      table.insert(server.world.members, first)
      server:advance(2)
      assert.equal("superseded", state_of(first))
    end)
  end)

  it("a host whose disk fails leaves the game to its standby", function()
    boot(server, { database = folder .. "/world.db" })
    local ada = join "Ada"
    local standby = add_standby()
    ada:ask "buy"
    os.remove(folder .. "/world.db")
    server:advance(15)
    assert.same({ "none", nil }, { state_of(standby), ada.closed })
    assert.same({ gold = 2 }, ada:ask "buy")
  end)

  describe("a standby whose own data is from a later reign", function()
    local standby

    -- Only with the very options of before would it host its own data instead.
    local function stand_by(key)
      local host = { direct = { host = "127.0.0.1", port = server.port }, key = key }
      boot(standby, { standby_for = host, database = folder .. "/standby.db" })
    end

    local function accept()
      local command = "standby " .. standby.node:call("status").key
      server.world:wait_for("the offer", function() return server:command(command) end)
      server.world:wait_for("the standby", function() return state_of(server) == "ready" end)
    end

    before_each(function()
      standby = add_standby()
      assert(server:ctl "standby off")
      assert(server:ctl("backup " .. folder .. "/backup.db"))
      stand_by()
      accept()
      assert(server:ctl "handover")
      standby.node:call "stop"
      boot(server, { copy_of = folder .. "/backup.db" })
      stand_by(text.unhex(server.node:call("status").key))
      accept()
    end)

    it("is not mistaken for the successor of a host that was restored from a backup", function()
      stand_by(text.unhex(server.node:call("status").key))
      server:advance(5)
      assert.equal("ready", state_of(server))
    end)

    it("says so, and so does its host", function()
      assert.equal(1, inline.count(standby.log, "this server hosted the game last"))
      assert.equal(1, inline.count(server.log, "has a later copy of this game"))
    end)
  end)

  it("a client that comes back to its host learns that the standby has gone meanwhile", function()
    local ada, ben = join "Ada", join "Ben"
    local standby = add_standby()
    ada.machine = PLAYERS + 1
    block(ada.machine, HOST, true)
    server:advance(1)
    standby.node:call "stop"
    server:advance(5)
    block(ada.machine, HOST, false)
    server:advance(30)
    assert.same({}, { ada.node:call("screen").standby, ben.node:call("screen").standby, ada.closed })
    assert.equal(2, inline.count(server.log, "Ada joined"))
  end)

  it("a ballot that was lost on its way back to the host is returned again", function()
    local ada = join "Ada"
    add_standby().paused = true
    server:advance(2)
    server.world.simnet.block(PLAYERS, HOST, true)
    server:advance(12)
    assert.equal("in_doubt", state_of(server))
    server.world.simnet.heal()
    server:advance(15)
    assert.equal("none", state_of(server))
    assert.same({ gold = 1 }, ada:ask "buy")
  end)

  it("a newcomer to a standby that is about to take over is not put in a seat", function()
    local ada, ben = join "Ada", join "Ben"
    local standby = add_standby()
    server.paused, ada.paused, ben.paused, server.port = true, true, true, standby.port
    server:advance(4)
    local again = join("Ada", { wait = false })
    server:advance(0.5)
    assert(standby:command "takeover")
    server:advance(1)
    assert.equal("standing_by", again.closed.reason)
  end)

  describe("a server that does not host", function()
    it("runs no mod's code while the game is frozen", function()
      local ada = join "Ada"
      join "Ben"
      add_standby().paused = true
      assert(server:command "handover")
      server:advance(0.2)
      ada:speak(0.5)
      assert.same({}, inline.said(server))
    end)

    it("refuses an event from the game that embeds it", function()
      local node = core.node()
      node:call("game", "serve", { standby_for = "127.0.0.1:" .. server.port, listen = "127.0.0.1:0" })
      assert.matches("the game is not running here", inline.error_of(node.call, node, "game", "emit", "ping"))
    end)

    it("takes no command that changes its data once the game has moved", function()
      join "Ada"
      add_standby()
      assert(server:ctl "handover")
      for _, line in ipairs { "grant Ada mayor", "load m", "save late" } do
        assert.matches("the game is not running here", select(2, server:command(line)))
      end
    end)
  end)

  it("a standby that does not heed its dismissal is sent no more of the game", function()
    join "Ada"
    add_standby().paused = true
    assert(server:ctl "standby off")
    assert.equal("none", state_of(server))
  end)

  describe("a player", function()
    it("who is banned stops being the standby, and is not taken again", function()
      local ben = join "Ben"
      local standby = add_standby(ben)
      assert(server:ctl "ban Ben")
      server:advance(10)
      assert.same({ "none", "offering" }, { state_of(server), state_of(standby) })
    end)

    it("who is named like a server's key is not accepted in its place", function()
      local key = ("c0ffee12"):rep(2)
      offer { player_secret = join(key).secret }
      assert.matches("no server has offered a key", select(2, server:command("standby " .. key)))
    end)
  end)
end)
