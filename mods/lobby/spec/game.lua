--- Makes the files of a game for the specs, from the source of its table of modes. It keeps its own ledger of who is in
--- which match, from the lobby's events alone, and raises if they do not add up.
local SERVER = [[
mw = require "moonwire"
lobby = mw.import "lobby"
local Ball, inside, heard = mw.entity "Ball", mw.keep "inside", mw.keep "heard"

mw.on("load", function() lobby.offer(mw.name, %s) end)

mw.on("lobby.started", function(room, teams, spectators)
  Ball:spawn { room = room }
  local parts = {}
  for index, players in ipairs { spectators, table.unpack(teams) } do
    local names = {}
    for place, player in ipairs(players) do names[place] = player.name end
    table.sort(names)
    parts[index] = table.concat(names, "+")
  end
  local watching = table.remove(parts, 1)
  table.sort(parts)
  table.insert(heard, table.concat(parts, " v ") .. (watching ~= "" and " before " .. watching or ""))
end)
mw.on("lobby.entered", function(room, player)
  assert(not inside[player], player.name .. " is matched twice")
  assert(mw.room(player) == room, player.name .. " is not in their match")
  inside[player] = room
end)
mw.on("lobby.left", function(room, player)
  assert(inside[player] == room, player.name .. " left a match that they were not in")
  inside[player] = nil
end)
mw.on("lobby.ended", function(room)
  for player, own in pairs(inside) do inside[player] = own ~= room and own or nil end
end)

function who(name) return mw.find_player(name) end
function finish(name, winner) lobby.finish(mw.room(who(name)), winner) end
function started() return table.concat(heard, "; ") end
]]

return function(modes)
  return {
    ["mod.lua"] = 'return { version = "1.0.0", depends = { lobby = ">=1.0" } }',
    ["schema.mw"] = "entity Ball {}\nentity House {}",
    ["server.lua"] = SERVER:format(modes),
  }
end
