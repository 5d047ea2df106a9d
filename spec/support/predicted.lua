--- A small game with predicted messages, for the specs of prediction and rewind.
local inline = require "spec.support.inline"

local predicted = {}

--- 150 ms there and back, each way give or take 20, with one datagram in twenty lost.
predicted.BAD_LINK = { latency = 0.075, jitter = 0.02, loss = 0.05 }

predicted.SCHEMA = [[
entity Pawn { at: vec2(-1000..1000, 0.01) position stream(20), hits: int }
input move predicted by owner(pawn) { pawn: Pawn, dir: vec2(-1..1, 0.01) }
]]

predicted.MOVE = 'mw.handle("move", function(_, msg, dt) msg.pawn.at = msg.pawn.at + msg.dir * (5 * dt) end)\n'

--- Parts with a target that moves steadily. `shoot` and `snipe` print how many seconds back a rewind finds it.
predicted.TARGET = {
  schema = "input shoot predicted by anyone\nrequest snipe predicted by anyone",
  rules = [[local function aim(player, _, dt)
      local x = mw.rewind(player, function() return Pawn:get("target").at.x end)
      print(">", (Pawn:get("target").at.x - x) / 30 + (dt or 0)) -- an input runs before its tick moves the target
    end
    mw.handle("shoot", aim); mw.handle("snipe", aim)]],
  server = [[local target = Pawn:spawn({}, "target")
    mw.on("tick", function() target.at = mw.vec(mw.now() * 30, 0) end)]],
}

local PRELUDE = 'local mw = require "moonwire"; local Pawn = mw.entity "Pawn"; '

--- Each player gets a pawn, keyed by their name. A client moves it in each tick by the global `dir`, which /dir sets.
local SERVER = 'mw.on("join", function(player) Pawn:spawn({ owner = player }, player.name) end)\n'
local CLIENT = [[
mw.command("/dir <x:number> <y:number>", {}, function(_, args) dir = mw.vec(args.x, args.y) end)
mw.on("tick", function()
  local pawn = Pawn:get(mw.me.name)
  if pawn and dir and dir ~= mw.vec(0, 0) then mw.post("move", { pawn = pawn, dir = dir }) end
end)
]]

--- The mod's files. `schema`, `rules`, `server` and `client` are added to its own, and `move` replaces its rule.
function predicted.files(parts)
  return {
    ["schema.mw"] = predicted.SCHEMA .. (parts.schema or ""),
    ["shared/rules.lua"] = PRELUDE .. (parts.move or predicted.MOVE) .. (parts.rules or ""),
    ["server.lua"] = PRELUDE .. 'require "shared.rules"; ' .. SERVER .. (parts.server or ""),
    ["client.lua"] = PRELUDE .. 'require "shared.rules"; ' .. CLIENT .. (parts.client or ""),
  }
end

--- A server with that mod, named "m". Without options, its round trip is a steady 150 ms.
function predicted.serve(parts, options)
  local copy = {}
  for key, value in pairs(options or { latency = 0.075 }) do
    copy[key] = value
  end
  return inline.serve(predicted.files(parts or {}), copy)
end

return predicted
