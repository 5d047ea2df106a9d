--- What released versions stored opens whole. spec/formats has it.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local FORMATS = uv.cwd() .. "/spec/formats/"

describe("data in format 2", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:copy_shipped_mods()
  end)
  after_each(function() scene:close() end)

  local function install(path, fixture)
    local is_sql = fixture:find "%.sql$"
    inline.write(scene.folder, { [path] = is_sql and "" or inline.read(FORMATS .. fixture) })
    uv.fs_chmod(scene.folder .. "/" .. path, tonumber("600", 8))
    if is_sql then assert.equal(0, scene:spawn("sqlite3", { path, ".read " .. FORMATS .. fixture }):wait()) end
  end

  it("runs the fleet's build that it had pinned, under the same hash, with its assets", function()
    local asset, manifest = inline.noise(9000), 'return { version = "7.0.0" }'
    local package = ("<c5s4s4s4s4"):pack("MWPK\1", "assets/a", asset, "mod.lua", manifest)
    local record = require("spec.support.puppet").plain { id = "0123456789abcdef", whole = package }
    local insert =
      "INSERT INTO facts VALUES('fleet pin chat', readfile('pin')), ('fleet unpinned chat', readfile('pin'))"
    install("data/world.db", "world-2.sql")
    inline.write(scene.folder, { pin = record })
    assert.equal(0, scene:spawn("sqlite3", { "data/world.db", insert }):wait())
    local silent = uv.new_tcp() -- a fleet that does not answer
    table.insert(scene.handles, silent)
    assert(silent:bind("127.0.0.1", 0))
    scene:serve("chat", "--fleet", "nats://127.0.0.1:" .. silent:getsockname().port, "--fleet-name", "a")
    local mod = scene:ctl("mods").mods[1]
    assert.same({ "7.0.0", inline.sha256(package) }, { mod.version, mod.hash })
    assert.is_true(asset == inline.read(("%s/data/world.db-assets-1/%s"):format(scene.folder, inline.sha256(asset))))
  end)

  it("has its name, cap, bans, allow list and password", function()
    install("data/world.db", "world-2.sql")
    scene:serve "chat"
    local status, bans = scene:ctl "status", scene:ctl("bans").bans
    assert.same(
      { "Moonbase", 12, "10.1.0.0/16", "spam" },
      { status.name, status.max_players, bans[1].target, bans[1].reason }
    )
    assert.same({ ok = true, on = true, allowed = { { account = ("ab"):rep(32) } } }, scene:ctl "allowlist")
    scene:join("Ada", "--password", "sesame"):expect "has an allow list"
    scene:join("Ben", "--password", "Sesame"):expect "password is wrong"
  end)

  it("has its entities, settings, stores, named saves, accounts and roles, also after a crash", function()
    install("data/world.db", "town-world-2.sql")
    install("data/server.key", "town-server.key")
    install("Ada/store.db", "town-store-2.sql")
    install("Ada/player.key", "town-player.key")
    inline.write(scene.folder, { ["data/world.db-running"] = "moonwire-running 1 a-boot 00000000000000000010\n" })
    scene:serve("--mods", FORMATS .. "mods")
    local first = "first Häuschen Ada 3 1.5 Ada"
    assert.equal(("7; 2; %s; second Häuschen Ada 3 1.5 Ada after first"):format(first), scene:ctl("survey").text)
    scene:ctl("restore", "one")
    assert.equal("7; 1; " .. first, scene:ctl("survey").text)

    -- Two accounts had been called Ada. The name goes to the one with a role.
    scene:join("Ada", "--password", "sesame"):expect "visit 2"
    assert.same({ "admin" }, scene:ctl("players").players[1].roles)
  end)

  it("does not keep the fast hash of its password", function()
    install("data/world.db", "world-2.sql")
    local function has_digest() return inline.read(scene.folder .. "/data/world.db"):find "b6da244641b60fdf" ~= nil end
    assert.is_true(has_digest())
    scene:serve("chat"):stop()
    assert.is_false(has_digest())
  end)
end)

describe("a database in format 1", function()
  it("is refused as one that was never released, and is left as it was", function()
    local scene = process.scene()
    finally(function() scene:close() end)
    scene:write_mod("m", {})
    inline.write(scene.folder, { ["data/world.db"] = "" })
    local script = { "data/world.db", ".read " .. FORMATS .. "world-2.sql", "PRAGMA user_version = 1" }
    assert.equal(0, scene:spawn("sqlite3", script):wait())
    local before = inline.read(scene.folder .. "/data/world.db")
    local refused = scene:run("serve", "--listen", "127.0.0.1:0")
    assert.equal(1, refused.code)
    assert.matches(
      "cannot use data/world.db: it has format 1, which was never released. It was left",
      refused.err,
      1,
      true
    )
    assert.is_true(before == inline.read(scene.folder .. "/data/world.db"))
  end)
end)
