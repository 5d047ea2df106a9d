--- The named save that a server makes before it migrates a mod's rows.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local MIGRATION = 'mw.migrate(mw.entity "Wallet", 2, function(old, new) new.coins = old.coins * 2 end)'

describe("the save before a migration", function()
  --- Serves a mod that has a wallet with 7 coins, and edits it to version 2. Returns the new build too.
  local function prepare(mod)
    local server = inline.serve_all { [mod] = { schema = "entity Wallet saved { coins: int }" } }
    limits.ctl(server, "eval", mod, "mw.entity('Wallet'):spawn({ coins = 7 }, 'w')")
    server:edit(mod, inline.files { schema = "entity Wallet saved version(2) { coins: int }", server = MIGRATION })
    return server, limits.ctl(server, "reload", "--dry-run", mod).mods[1].hash:sub(1, 8)
  end

  local function coins_in(server, save)
    limits.ctl(server, "restore", save)
    return server:entity("Wallet", "w").coins
  end

  it("is named after the mod and its new build", function()
    local server, build = prepare "m"
    assert.equal("before-m-" .. build, limits.ctl(server, "reload", "m").mods[1].save)
  end)

  it("takes a number rather than overwrite a save of the same name", function()
    local server, build = prepare "m"
    local taken = "before-m-" .. build
    limits.ctl(server, "save", taken)
    limits.ctl(server, "save", taken .. "-2")
    server:entity("Wallet", "w").coins = 50
    assert.equal(taken .. "-3", limits.ctl(server, "reload", "m").mods[1].save)
    assert.same(
      { 14, 14, 100 },
      { coins_in(server, taken), coins_in(server, taken .. "-2"), coins_in(server, taken .. "-3") }
    )
  end)

  it("shortens the longest name of a mod to make room for that number, and can be restored", function()
    local mod = ("m"):rep(48)
    local server, build = prepare(mod)
    limits.ctl(server, "save", ("before-%s-%s"):format(mod, build))
    local name = limits.ctl(server, "reload", mod).mods[1].save
    assert.equal(("before-%s-%s-2"):format(("m"):rep(46), build), name)
    assert.equal(64, #name)
    assert.equal(14, coins_in(server, name))
  end)
end)
