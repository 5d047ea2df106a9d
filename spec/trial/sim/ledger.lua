--- The mod whose state and log a simulation checks. It comes in layouts 1 to 4, which are alike on the wire but for
--- what a `stamp` means: data of one layout that is read in another gives the wrong stamp.
local ledger = { LAYOUTS = 4 }

local MOVES = "enum(add, remove, hide, look, stow, enter)"

local SCHEMA = [[
entity Receipt saved { ticket: int }
entity Shape {
  ticket: int
  at:     vec2(0..100, 0.5) position stream(10)
  stamp_$L: $STAMP stream(10)
  grips:  int
  guests: value server
}
entity Hall { ticket: int }
entity Eye { ticket: int, from: Shape? server, radius: float server }

request pay   by anyone { ticket: int, outcome: enum(granted, denied, raises) } -> { ticket: int }
request shape by anyone { ticket: int, stamp: $STAMP, shape: Shape?, move: $MOVES }
  -> { ticket: int, stamp: $STAMP }
input   nudge by anyone { shape: Shape, stamp: $STAMP, at: vec2(0..100, 0.5) }
hold    grip  by anyone { shape: Shape }
event   shaped { stamp: $STAMP }
event   nudged unreliable { stamp: $STAMP }
]]

local PRELUDE = [[
local mw = require "moonwire"
local Receipt, Shape, Eye = mw.entity "Receipt", mw.entity "Shape", mw.entity "Eye"
local function check(stamp) assert(stamp == $L$L, "layout $L read the stamp " .. tostring(stamp)) end
]]

local SERVER = [[
local kept = mw.keep("kept", { joined = {}, last = {} })
kept.last.kept = kept

mw.on("load", function()
  for player in pairs(kept.joined) do print("kept", player.id) end
end)
mw.on("join", function(player)
  print("join", player.id)
  kept.joined[player] = true
end)
mw.on("leave", function(player)
  print("leave", player.id)
  kept.joined[player] = nil
  if Eye:get(player.id) then Eye:get(player.id):despawn() end
end)

mw.handle("pay", function(_, msg)
  print("ran", msg.ticket)
  mw.show(Receipt:spawn { ticket = msg.ticket }, {})
  local count = (mw.store.get "receipts" or 0) + 1
  mw.store.set("receipts", count)
  mw.store.set(count, msg.ticket)
  mw.store.delete(count - 1)
  if msg.outcome == "raises" then error "planted" end
  return msg.outcome == "denied" and mw.deny "no" or { ticket = msg.ticket }
end)

local moves = {}
function moves.add(_, _, ticket)
  if Shape:count() < 12 then Shape:spawn { ticket = ticket, at = { x = math.random(100), y = math.random(100) } } end
end
function moves.remove(_, shape)
  for _ in Eye:each { from = shape } do return end
  shape:despawn()
end
function moves.hide(player, shape)
  shape.guests = not shape.guests and { player } or nil
  mw.show(shape, shape.guests)
end
function moves.look(player, shape)
  local eye = Eye:get(player.id) or Eye:spawn({}, player.id)
  eye.from, eye.radius = shape, math.random(30, 90) + 0.1
  mw.focus(player, shape, eye.radius)
end
local function any_hall()
  local Hall, key = mw.entity "Hall", math.random(0, 2)
  return key > 0 and (Hall:get(key) or Hall:spawn({}, key)) or nil
end
function moves.stow(_, shape) mw.place(shape, any_hall()) end
function moves.enter(player) mw.place(player, any_hall()) end

mw.handle("shape", function(player, msg)
  print("ran", msg.ticket)
  check(msg.stamp)
  kept.last.ticket, kept.last.shape, kept.last.share = msg.ticket, msg.shape, msg.ticket / 7
  moves[msg.shape and msg.move or "add"](player, msg.shape, msg.ticket)
  mw.broadcast("shaped", {})
  return { ticket = msg.ticket }
end)
mw.handle("nudge", function(_, msg)
  check(msg.stamp)
  msg.shape.at = msg.at
  mw.broadcast("nudged", {})
end)
mw.handle("grip", function(_, msg, down) msg.shape.grips = msg.shape.grips + (down and 1 or -1) end)

function describe_kept()
  local last = kept.last
  local shape = last.shape and last.shape.exists and last.shape.id
  return ("%s %s %q %s"):format(last.ticket, shape, last.share, last.kept == kept)
end

function audit()
  local found = { tickets = {}, stored = mw.store.get "receipts" or 0, online = {}, shapes = {}, eyes = {} }
  for receipt in Receipt:each() do table.insert(found.tickets, receipt.ticket) end
  found.rooms = {}
  for _, player in ipairs(mw.players()) do
    found.online[player.id], found.rooms[player.id] = true, mw.room(player) and mw.room(player).id
  end
  for eye in Eye:each() do found.eyes[eye.key] = { at = mw.copy(eye.from.at), radius = eye.radius } end
  for shape in Shape:each() do
    local holders = {}
    for index, player in ipairs(mw.held("grip", shape)) do holders[index] = player.id end
    found.shapes[shape.id] =
      { at = mw.copy(shape.at), guest = shape.guests and shape.guests[1].id, grips = shape.grips, holders = holders }
  end
  return found
end
]]

local CLIENT = [[
local function look(shape) check(shape.stamp_$L) end
Shape:on("spawn", look)
Shape:on("change", look)
mw.every(0.3, function() for shape in Shape:each() do look(shape) end end)
mw.handle("shaped", function(msg) check(msg.stamp) end)
mw.handle("nudged", function(msg) check(msg.stamp) end)
mw.every(2, function()
  local reply = mw.ask("shape", {})
  if reply then check(reply.stamp) end
end)
]]

--- Ways to spoil a version: the file, and what is added to it. With `loads`, the server cannot tell at the reload.
ledger.FLAWS = {
  { "server.lua", "planted =" },
  { "schema.mw", "entity Planted {" },
  { "client.lua", "error 'planted'" },
  {
    "server.lua",
    "mw.on('load', function() Receipt:spawn { ticket = -1 }; mw.store.set('receipts', -1); error 'planted' end)",
  },
  { "server.lua", "mw.on('tick', function() Receipt:spawn { ticket = -1 }; error 'planted' end)", loads = true },
  { "client.lua", "mw.on('load', function() error 'planted' end)", loads = true },
}

function ledger.files(layout, flaw)
  local files = { ["schema.mw"] = SCHEMA, ["server.lua"] = PRELUDE .. SERVER, ["client.lua"] = PRELUDE .. CLIENT }
  for path, contents in pairs(files) do
    files[path] = contents:gsub("$MOVES", MOVES):gsub("$STAMP", "int($L0..$L9) = $L$L"):gsub("$L", layout)
  end
  if flaw then files[flaw[1]] = files[flaw[1]] .. flaw[2] end
  files["mod.lua"] = 'return { version = "1.0.0" }'
  return files
end

return ledger
