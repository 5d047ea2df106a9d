--- What waits for the disk, and what does not.
local inline = require "spec.support.inline"
local stepped_disk = require "spec.support.stepped_disk"

local SCHEMA = [[
entity Purse saved { gold: int, at: vec2(0..1000, 1) stream(30) }
entity Kite { at: vec2(0..1000, 1) stream(30), flips: int, shown: int viewer }
request run by anyone { what: string(32) } -> { n: int }
event news { n: int }
event flash unreliable { n: int }
]]

local SERVER = [[
local Purse, Kite = mw.entity "Purse", mw.entity "Kite"
local function purse(key) return Purse:get(key) or Purse:spawn({}, key) end
local hidden, kite, shows_gold = purse "hidden", Kite:spawn({}, "kite"), false
mw.show(hidden, {})
mw.show(purse "other", {})
mw.show(purse "doomed", {})
local open, doomed = purse "open", purse "doomed"
mw.on("tick", function() kite.at = { x = (kite.at.x + 1) % 1000, y = 0 } end)
mw.view(Kite, "shown", function() return shows_gold and hidden.gold or 0 end)

local acts = {}
function acts.ping() end
function acts.flip() kite.flips = kite.flips + 1 end
function acts.earn() hidden.gold = hidden.gold + 1 end
function acts.store() mw.store.set("gold", 1) end
function acts.despawn() doomed:despawn() end
function acts.spawn() mw.show(Purse:spawn {}, {}) end
function acts.schedule() mw.schedule("ring", 1, 99) end
function acts.save() mw.save "now" end
mw.schedule("ring", 2, 99)

function acts.read_purse() return hidden.gold end
function acts.read_other_purse() return purse("other").gold end
function acts.read_store() return mw.store.get "gold" end
function acts.scan_store() for _, value in mw.store.each "" do return value end end
function acts.count() return Purse:count() end
function acts.filter() return Purse:count { gold = 1 } end
function acts.look_up() return Purse:get "doomed" and 1 end
function acts.exists() return doomed.exists and 1 end
function acts.list_saves() return #mw.saves() end
function acts.has_role(player) return player:has_role "mayor" and 1 end
function acts.deny() return hidden.gold > 0 and mw.deny "rich" end

function acts.earn_openly() open.gold = open.gold + 1 end
function acts.move_openly() open.at = { x = 7, y = 7 } end
function acts.vanish() open:despawn() end
function acts.earn_and_flip() acts.earn(); acts.flip() end
function acts.earn_and_show() acts.earn(); shows_gold = true; mw.refresh() end
function acts.earn_and_tell() acts.earn(); mw.broadcast("news", { n = 1 }) end
function acts.earn_and_flash() acts.earn(); mw.broadcast("flash", { n = 1 }) end
function acts.tell_later() mw.after(0.1, function() mw.broadcast("news", { n = 1 }) end); acts.earn() end
function acts.tell_after_sleep()
  mw.task(function() acts.earn(); mw.sleep(0.1); mw.broadcast("news", { n = 1 }) end)
end
function acts.tell_and_schedule() mw.broadcast("news", { n = 1 }); acts.schedule() end
function acts.tell_and_cancel() mw.broadcast("news", { n = 1 }); mw.schedule("ring", 2, nil) end
function acts.tell_and_pause() mw.broadcast("news", { n = 1 }); mw.pause(true) end
function acts.flip_and_schedule() acts.flip(); acts.schedule() end
function acts.tell_and_change_nothing()
  mw.broadcast("news", { n = 1 }); mw.schedule("ring", 3, nil); mw.pause(false)
end
function acts.earn_and_kick(player) acts.earn(); player:kick "bye" end

mw.handle("run", function(player, msg)
  local result = acts[msg.what](player)
  return type(result) == "table" and result or { n = result or 0 }
end)
]]

local CLIENT = [[
mw.command("/run <what>", {}, function(_, args) print(">", args.what, (mw.ask("run", args) or { n = "denied" }).n) end)
mw.handle("news", function() print "> heard" end)
mw.handle("flash", function() print "> heard" end)
]]

describe("while the disk is stalled,", function()
  local folder, server, ada, ben

  local function run(client, what)
    client:say("/run " .. what)
    server:advance(0.3)
  end

  local function resume()
    server.is_disk_stalled = false
    server:advance(0.3)
  end

  before_each(function()
    folder = inline.folder()
    server = stepped_disk.serve({ schema = SCHEMA, server = SERVER, client = CLIENT }, folder)
    ada, ben = server:join "Ada", server:join "Ben"
    server:advance(0.3)
    server.is_disk_stalled = true
  end)

  after_each(function()
    server.node:close()
    inline.remove(folder)
  end)

  for _, write in ipairs { "earn", "store", "despawn", "spawn", "schedule" } do
    it(("the answer to a request that saves waits, and its sender's later ones keep their order: " .. write), function()
      run(ada, write)
      run(ada, "ping")
      assert.same({}, inline.said(ada))
      resume()
      assert.same({ write .. " 0", "ping 0" }, inline.said(ada))
    end)

    it("another player's requests, state and samples do not wait: " .. write, function()
      run(ada, write)
      run(ben, "read_other_purse")
      run(ben, "flip")
      assert.same({ "read_other_purse 0", "flip 0" }, inline.said(ben))
      assert.equal(1, ben:entity("m.Kite", "kite").flips)
      for _, client in ipairs { ada, ben } do
        assert.near(server:entity("m.Kite", "kite").at.x, client:entity("m.Kite", "kite").at.x, 2)
      end
    end)
  end

  for _, case in ipairs {
    { "earn", "read_purse", "1" },
    { "earn", "filter", "1" },
    { "earn", "deny", "denied" },
    { "store", "read_store", "1" },
    { "save", "list_saves", "1" },
    { "store", "scan_store", "1" },
    { "spawn", "count", "5" },
    { "despawn", "look_up", "0" },
    { "despawn", "exists", "0" },
  } do
    it(("an answer waits if it read what another request saved: %s, %s"):format(case[1], case[2]), function()
      run(ada, case[1])
      run(ben, case[2])
      assert.same({}, inline.said(ben))
      resume()
      assert.same({ case[2] .. " " .. case[3] }, inline.said(ben))
    end)
  end

  local function heard() return inline.said(ben)[1] == "heard" end
  for write, has_seen in pairs {
    earn_openly = function() return ben:entity("m.Purse", "open").gold == 1 end,
    move_openly = function() return ben:entity("m.Purse", "open").at.x == 7 end,
    vanish = function() return not ben:entity("m.Purse", "open") end,
    earn_and_flip = function() return ben:entity("m.Kite", "kite").flips == 1 end,
    earn_and_show = function() return ben:entity("m.Kite", "kite").shown == 1 end,
    earn_and_tell = heard,
    earn_and_flash = heard,
    tell_and_schedule = heard,
    tell_and_cancel = heard,
    tell_and_pause = heard,
    flip_and_schedule = function() return ben:entity("m.Kite", "kite").flips == 1 end,
    tell_later = heard,
    tell_after_sleep = heard,
  } do
    it("a bystander learns nothing of a saved write: " .. write, function()
      run(ada, write)
      assert.is_false(has_seen())
      resume()
      assert.is_true(has_seen())
    end)
  end

  it("an event does not wait for calls that change nothing", function()
    run(ada, "tell_and_change_nothing")
    assert.is_true(heard())
  end)

  it("an answer waits if it read a role that has just been granted", function()
    server.node:call("begin_ctl", { "grant", "Ben", "mayor" })
    run(ben, "has_role")
    assert.same({}, inline.said(ben))
    resume()
    assert.same({ "has_role 1" }, inline.said(ben))
  end)

  it("a player who comes back does not see that an entity is gone", function()
    ben:leave()
    resume()
    server.is_disk_stalled = true
    run(ada, "vanish")
    assert.matches("Ben", inline.error_of(server.join, server, "Ben"))
  end)

  it("an answer does not wait for a checkpoint that follows its commit, and might fail", function()
    run(ben, "earn")
    run(ada, "store")
    local file = inline.read(folder .. "/world.db")
    server.node:call("begin_ctl", { "save" })
    server.world:wait_for("the answer", function()
      if inline.said(ada)[1] then return true end
      assert.is_true(file == inline.read(folder .. "/world.db"))
      server.node:call("step_disk", 1)
      server:advance(0.1)
    end)
  end)

  it("a goodbye follows the answer that it comes with", function()
    run(ada, "earn_and_kick")
    assert.is_nil(ada.closed)
    resume()
    assert.same({ "kicked", "earn_and_kick 0" }, { ada.closed.reason, inline.said(ada)[1] })
  end)

  it("a player who connects after a write has failed is told goodbye, whatever the server last read", function()
    run(ada, "earn")
    run(ada, "earn")
    assert(os.remove(folder .. "/world.db"))
    server.world:wait_for("the failure", function() return pcall(server.advance, server, 1) and ada.closed end)
    server:each_step(function() server.node:call("begin_ctl", { "eval", "m", "mw.entity('Purse'):count()" }) end)
    assert.equal("stopped", server:join("Cy").closed.reason)
  end)

  it("an operator's change is answered once it is saved, and a question at once", function()
    local _, change = server.node:call("begin_ctl", { "ban", "10.0.0.1" })
    local _, question = server.node:call("begin_ctl", { "status" })
    server:advance(0.3)
    assert.is_nil(server.node:call("check_ticket", question))
    change = assert(server.node:call("check_ticket", change))
    resume()
    assert.is_nil(server.node:call("check_ticket", change))
  end)

  for question, change in pairs {
    bans = { "ban", "10.0.0.1" },
    roles = { "grant", "Ben", "mayor" },
    players = { "grant", "Ben", "mayor" },
    allowlist = { "allow", "Ben" },
    name = { "name", "Nine" },
    cap = { "cap", "9" },
  } do
    it("an operator's question waits for the change that it shows: " .. question, function()
      server.node:call("begin_ctl", change)
      local _, ticket = server.node:call("begin_ctl", { question })
      server:advance(0.3)
      ticket = assert(server.node:call("check_ticket", ticket))
      resume()
      assert.is_nil(server.node:call("check_ticket", ticket))
    end)
  end

  it("the log says why answers wait", function()
    run(ada, "earn")
    assert.equal(0, inline.count(server.log, "the disk is slow"))
    server:advance(5)
    assert.equal(1, inline.count(server.log, "the disk is slow: a commit has taken 1"))
  end)
end)

describe("a game's server", function()
  local function count_threads()
    local count = 0
    for name in require("lfs").dir "/proc/self/task" do
      count = count + (tonumber(name) and 1 or 0)
    end
    return count
  end

  for writer_thread, threads in pairs { [true] = 1, [false] = 0 } do
    it(("has saved what a command did when it returns, with writer_thread = %s"):format(writer_thread), function()
      local folder, before = inline.folder(finally), count_threads()
      local node = require("moonwire.core").node()
      local options = { mods = "mods", load = { "chat" }, database = folder .. "/world.db" }
      options.writer_thread = writer_thread
      node:call("game", "serve", options)
      node:call("game", "ctl", "name a-new-name")
      assert.equal(before + threads, count_threads())
      assert.matches("a-new-name", inline.read(folder .. "/world.db-wal"), 1, true)
      node:call("game", "ctl", "password open-sesame")
      assert.is_number((inline.read(folder .. "/world.db-wal"):find("password.." .. ("%x"):rep(64))))
      node:close()
    end)
  end
end)
