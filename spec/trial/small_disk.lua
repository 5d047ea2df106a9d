--- Makes saves on a disk that has room for a copy of a small mod's data, but not of a large one's: FOLDER.
--- Prints how a migration of the small mod, and then a save of both, came out.
local core = require "moonwire.core"
local trial = require "trial"

local MANIFEST = 'return { version = "1.0.0" }'

local folder = ...
local node = core.node()
trial.inject(node, "spec/trial/probe.lua")

local function bank(version, script)
  return {
    ["mod.lua"] = MANIFEST,
    ["schema.mw"] = ("entity Wallet saved version(%d) { coins: int }"):format(version),
    ["server.lua"] = 'local mw = require "moonwire"; ' .. script,
  }
end

local overlays = { bank = bank(1, ""), hoard = { ["mod.lua"] = MANIFEST, ["server.lua"] = "" } }
node:call(
  "serve",
  { dir = folder, mods = { "bank", "hoard" }, overlays = overlays, database = folder .. "/world.db", budget_ms = 5000 }
)
node:call("evaluate", "bank", "mw.entity('Wallet'):spawn { coins = 7 }")
node:call("evaluate", "hoard", "for key = 1, 4 do mw.store.set(key, ('x'):rep(500000)) end")
node:call("pretend_free_bytes", 1024 * 1024)

node:call("overlay", "bank", bank(2, 'mw.migrate(mw.entity "Wallet", 2, function() end)'))
print(node:call("ctl", { "reload", "bank" }).text)
print(node:call("ctl", { "save", "both" }).text)
node:close()
