--- mods/lobby on three servers and a real NATS node. The game raises if anybody is matched twice on one server.
local Cluster = require "spec.support.cluster"
local game = require "mods.lobby.spec.game"
local inline = require "spec.support.inline"
local process = require "spec.support.process"

local NAMES = { "a", "b", "c" }
local MODES = [[{ duel = { teams = { 1, 1 } }, pairs = { teams = { 2, 2 } },
  melee = { teams = { 2 }, backfill = true } }]]

describe("the lobby in a fleet #long", function()
  local scene, fleet, players

  --- Runs code in a server's lobby, where it can reach the mod's own modules.
  local function inside(name, code) return fleet:eval(name, "lobby", 'local mw = require "moonwire"; ' .. code) end

  local function await_count(name, type, count)
    fleet:await(name, "game", ('mw.entity("lobby.%s"):count() == %d'):format(type, count))
  end

  local function join(server, name)
    players[name] = fleet:join(server, name)
    return players[name]
  end

  local function say(name, line, pattern)
    players[name]:type(line)
    return players[name]:expect(pattern)
  end

  local function started(name) return fleet:eval(name, "game", "started()") end

  --- Gives servers a load, with a player who sits in a room.
  local function burden(...)
    for _, server in ipairs { ... } do
      join(server, "Idler" .. server)
      say("Idler" .. server, "/open pairs", "Room")
    end
  end

  before_each(function()
    scene, players = process.scene(), {}
    scene:copy_shipped_mods()
    inline.write(scene.folder .. "/mods/game", game(MODES))
    fleet = Cluster.start(scene, 1)
    for _, name in ipairs(NAMES) do
      fleet:serve(name, "game")
      process.wait_for(name .. " in the fleet", function() return fleet:ctl(name, "status").fleet == "online" end)
    end
  end)

  after_each(function()
    local errors = {}
    for _, name in ipairs(NAMES) do
      errors[#errors + 1] = not fleet.servers[name].code and fleet:ctl(name, "errors").errors[1] or nil
    end
    scene:close()
    assert.same({}, errors)
  end)

  it("sends a match to the least loaded server, with its parties and skills", function()
    burden("a", "b")
    for name, server in pairs { Ada = "a", Bob = "a", Cy = "b", Di = "b" } do
      join(server, name)
    end
    fleet:eval("b", "game", 'lobby.set_skill(who "Cy", "pairs", 1020)')
    say("Bob", "/party invite Ada", "You have invited")
    say("Ada", "/party accept", "joined the party")
    for _, name in ipairs { "Bob", "Cy", "Di" } do
      say(name, "/play pairs", "in the queue")
    end
    players.Ada:expect "pairs begins"
    assert.same({ "", "", "Ada+Bob v Cy+Di" }, { started "a", started "b", started "c" })
    assert.equal("Bob", say("Ada", "/party", "(%a+) leads it"))
    assert.equal(1020, fleet:eval("c", "game", 'lobby.skill(who "Cy", "pairs")'))
  end)

  it("fills a free seat from another server", function()
    burden("a", "c")
    for name, server in pairs { Ada = "b", Bob = "b", Cy = "a" } do
      join(server, name)
    end
    say("Ada", "/play melee", "in the queue")
    say("Bob", "/play melee", "melee begins")
    say("Bob", "/leave", "You left")
    say("Cy", "/play melee", "under way")
    assert.is_true(fleet:eval("b", "game", 'mw.room(who "Cy") == mw.room(who "Ada")'))
  end)

  it("brings the match to a player who cannot move", function()
    burden "a"
    join("a", "Ada")
    join("b", "Bob")
    assert.is_nil(fleet:ctl("b", "allowlist", "on").error)
    assert.is_nil(fleet:ctl("b", "allow", "Bob").error)
    say("Bob", "/play duel", "in the queue")
    say("Ada", "/play duel", "could not go to b.*duel begins")
    assert.same({ "Ada v Bob", "" }, { started "a", started "b" })
  end)

  it("brings back those of a party who moved when the rest could not, and queues it again", function()
    burden("a", "c")
    join("b", "Ada") -- so that b knows the name that it is to allow
    assert.is_nil(fleet:ctl("b", "allow", "Ada").error)
    players.Ada:stop()
    for name, server in pairs { Ada = "a", Bob = "a", Cy = "b", Di = "b" } do
      join(server, name)
    end
    for _, words in ipairs { { "allow", "Cy" }, { "allow", "Di" }, { "allowlist", "on" } } do
      assert.is_nil(fleet:ctl("b", table.unpack(words)).error)
    end
    say("Ada", "/party invite Bob", "You have invited")
    say("Bob", "/party accept", "joined the party")
    for _, name in ipairs { "Cy", "Di", "Ada" } do
      say(name, "/play pairs", "in the queue")
    end
    players.Ada:expect "Going back to a.*pairs begins"
    assert.same({ "Ada+Bob v Cy+Di", "", "" }, { started "a", started "b", started "c" })
    assert.equal("Ada", say("Bob", "/party", "(%a+) leads it"))
    for _, server in ipairs(NAMES) do
      await_count(server, "Trip", 0)
    end
  end)

  it("seats nobody twice when two servers match the same tickets", function()
    for name, server in pairs { Ada = "a", Bob = "b" } do
      join(server, name)
      inside(server, 'local matcher = require "server.matcher"; match, matcher.match = matcher.match, function() end')
      say(name, "/play duel", "in the queue")
    end
    local function key(server) return inside(server, 'return mw.entity("Ticket"):first().key') end
    local race = [[for _, host in ipairs { "c", "b", "a" } do
      mw.fleet.publish("plan " .. host, { mode = "duel", host = host, places = {
        { team = 1, ticket = { server = "a", id = %d, size = 1, skill = 0 } },
        { team = 2, ticket = { server = "b", id = %d, size = 1, skill = 0 } } } })
    end]]
    inside("c", race:format(key "a", key "b"))
    for _, server in ipairs { "a", "b" } do
      inside(server, 'require("server.matcher").match = match')
    end
    local plans = 0
    for _, name in ipairs { "Ada", "Bob" } do
      players[name]:expect "duel begins"
    end
    for _, server in ipairs(NAMES) do
      await_count(server, "Booking", 0)
      plans = plans + inside(server, 'return mw.keep("numbers").last')
    end
    assert.is_true(plans > 1, "there was no race")
    assert.equal("Ada v Bob", started "a" .. started "b" .. started "c")
  end)

  it("lets a seat lapse when its player's server dies, and matches the others without it", function()
    burden("a", "c")
    join("a", "Ada")
    join("b", "Bob")
    join("c", "Cy")
    inside("b", "mw.settings.arrival = 3")
    inside("a", "mw.fleet.move = function() end")
    say("Ada", "/play duel", "in the queue")
    say("Bob", "/play duel", "in the queue")
    players.Ada:expect "Going there"
    fleet.servers.a:stop "sigkill"
    players.Bob:expect "did not come.*in the queue"
    say("Cy", "/play duel", "duel begins")
    assert.equal("Bob v Cy", started "b" .. started "c")
  end)

  it("matches a server's own players while NATS is down", function()
    join("b", "Ada")
    join("b", "Bob")
    fleet.nodes[1]:stop "sigkill"
    say("Ada", "/play duel", "in the queue")
    say("Bob", "/play duel", "duel begins")
    assert.equal("Ada v Bob", started "b")
  end)
end)
