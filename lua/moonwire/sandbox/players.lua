--- Player handles: their fields and methods. The roster is in C, and the trusted VM has accounts, roles and hello data.
local arguments = require "moonwire.sandbox.arguments"
local mod = require "moonwire.sandbox.mod"
local phrases = require "moonwire.sandbox.phrases"
local plain = require "moonwire.sys.plain"
local rooms = require "moonwire.sys.rooms"
local roster = require "moonwire.sys.roster"
local rpc = require "moonwire.sys.rpc"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local players = {}

---@param player any
---@return integer
local function id_of(player)
  mod.expect(player, "player", "a player method's first argument (did you write . for : ?)")
  return (roster.facts(player, true))
end

local methods = {}

function methods:status(name)
  if name ~= nil then mod.expect(name, "string", "the name of the mod") end
  return mod.node("status", id_of(self), name or mod.name)
end

function methods:has_role(role)
  local id = id_of(self)
  mod.expect(role, "string", "the role")
  return mod.node("has_role", id, role)
end

function methods:tell(message, style)
  local id = id_of(self)
  phrases.expect(message, "the text to tell")
  if style ~= nil then mod.expect(style, "string", "the style") end
  local line = phrases.render(message, id)
  rpc.charge(id, #line)
  transaction.defer(function() mod.node("tell", id, line, style and text.cut(style, 32)) end)
end

function methods:kick(why)
  if why ~= nil then phrases.expect(why, "the reason to kick") end
  local id = id_of(self)
  transaction.defer(function() mod.node("kick", id, phrases.cut(why or "")) end)
end

arguments.make_strict(methods, "player:")

local ROSTER_FIELDS = { id = 1, name = 2, online = 3, ping = 4 }
local SERVER_FIELDS = { account = true, hello = true }

local function skip() end

--- What only a server has reads nil on a client. A prediction must not go on with that, but it can leave out a message.
---@param key string
---@return function?
local function on_client(key)
  if not transaction.prediction() then return nil end
  return (key == "tell" or key == "kick") and skip or text.fail("it uses a player's %s, which only the server has", key)
end

local metatable = roster.metatable()

function metatable.__index(player, key)
  if ROSTER_FIELDS[key] then return (select(ROSTER_FIELDS[key], roster.facts(player, key ~= "name"))) end
  if key == "language" then return mod.node("language", id_of(player)) end
  if not methods[key] and not SERVER_FIELDS[key] then text.fail('a player has no field "%s"', key) end
  if mod.side == "client" then return on_client(key) end
  return methods[key] or mod.node(key, id_of(player))
end

function metatable.__newindex(_, key)
  text.fail('cannot set "%s" on a player; use the player as the key of a table, such as one from mw.keep', key)
end

function metatable.__tostring(player) return (select(2, roster.facts(player))) end

--- Those who are online and in no room.
---@return table[]
local function list_outside()
  local outside = {}
  for _, player in ipairs(roster.players()) do
    if not rooms.room_of(player) then outside[#outside + 1] = player end
  end
  return outside
end

--- A nil that is passed is a room too, so that `mw.players(mw.room(player))` never reaches into another one.
function mod.mw.players(...)
  if select("#", ...) == 0 then return roster.players() end
  if select("#", ...) > 1 then error("mw.players takes at most 1 argument", 0) end
  if ... == nil then return list_outside() end
  mod.expect(..., "entity", "mw.players's room")
  return rooms.players(...)
end

function mod.mw.player(id)
  if math.type(id) ~= "integer" then text.fail("mw.player takes a player's id, not %s", plain.type(id)) end
  return roster.player(id)
end

--- Finds a player by "#id", or by any spelling of their name. A client finds only those who are online by name.
---@param word string
---@param must_be_online boolean?
---@return table? player
---@return table[]? namesakes if the name could mean any of several players who are away
function players.find(word, must_be_online)
  local id = word:match "^#(%d+)$"
  if not id then return mod.node((must_be_online or mod.side == "client") and "find_online" or "find_player", word) end
  local player = roster.player(math.tointeger(tonumber(id)) or 0)
  return player and (player.online or not must_be_online) and player or nil
end

function mod.mw.find_player(name)
  mod.expect(name, "string", "mw.find_player's name")
  local player, namesakes = players.find(name)
  if namesakes then return nil, namesakes end
  return player
end

return players
