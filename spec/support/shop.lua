--- A small game for the specs of rehearsals, and a way to rehearse in the spec's own process.
local inline = require "spec.support.inline"

local shop = {}

shop.SCHEMA = [[
  setting price: int(0..100) = 3
  setting token: string(64) secret
  entity Purse saved { gold: int(0..1000) = 20 }
  entity Item { name: string(64) }
  request buy by anyone { name: string(64) } -> { left: int }
  request sell by anyone { item: Item }
]]

shop.SERVER = [[
local Purse, Item, seen = mw.entity "Purse", mw.entity "Item", mw.keep "seen"
mw.on("join", function(player)
  if not Purse:get(player.id) then Purse:spawn({ owner = player }, player.id) end
end)
mw.handle("buy", function(player, msg)
  local purse = Purse:get(player.id) --[=[buy]=]
  if purse.gold < mw.settings.price then return mw.deny "poor" end
  purse.gold, seen[player] = purse.gold - mw.settings.price, (seen[player] or 0) + 1
  Item:spawn { owner = player, name = msg.name }
  mw.store.set(player.account, (mw.store.get(player.account) or 0) + 1)
  return { left = purse.gold }
end)
mw.handle("sell", function(player, msg) --[=[sell]=]
  msg.item:despawn()
end)
mw.command("/gold", {}, function(player) return "you have " .. Purse:get(player.id).gold end) --[=[rest]=]
]]

--- The mod's parts, with code added at its marks. No line moves.
function shop.parts(added)
  local server = shop.SERVER:gsub("%-%-%[=%[(%a+)%]=%]", function(mark) return (added or {})[mark] or "" end)
  return { schema = shop.SCHEMA .. ((added or {}).schema or ""), server = server }
end

function shop.record(server, mib)
  server.node:call("configure", { recording = mib or 32, probation = 0, fetch = server.options.fetch })
end

--- A server of the harness that records.
function shop.serve(added, options)
  local server = inline.serve(shop.parts(added), options)
  shop.record(server)
  return server
end

local function run_job(server, name, header)
  local function next_part() return server.node:call "export_part" end
  return require("moonwire.program.rehearsal." .. name)(header, next_part)
end

--- Rehearses a mod's files, and returns the report.
function shop.rehearse(server, parts, mod)
  server:edit(mod or "m", inline.files(parts))
  return run_job(server, "rehearse", server.node:call("export_for_rehearsal", {}))
end

--- Returns the text of a spec for a listed error.
function shop.write_spec(server, number)
  return run_job(server, "write_spec", server.node:call("export_for_spec", number)).spec
end

--- All the bytes that a rehearsal's process would be given.
function shop.export(server)
  server:edit("m", { ["shared/unused.lua"] = "" })
  server.node:call("export_for_rehearsal", {})
  local parts = {}
  for _, bytes in function() return server.node:call "export_part" end do
    parts[#parts + 1] = bytes
  end
  return table.concat(parts)
end

function shop.recording(server) return server.node:call("overview", true).recording end

return shop
