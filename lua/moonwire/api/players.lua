--- Player handles. The roster is in C; accounts, roles and hello tables are the trusted VM's.
local arguments = require "moonwire.api.arguments"
local mod = require "moonwire.api.mod"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local MAX_TEXT_BYTES = 2000

---@param player any
---@return integer
local function id_of(player)
  mod.expect(player, "player", "a player method's first argument (did you write . for : ?)")
  return (sys.player_facts(player))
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
  mod.expect(message, "string", "the text to tell")
  if style ~= nil then mod.expect(style, "string", "the style") end
  sys.charge(id, math.min(#message, MAX_TEXT_BYTES))
  sys.defer(function() mod.node("tell", id, text.cut(message, MAX_TEXT_BYTES), style and text.cut(style, 32)) end)
end

function methods:kick(why)
  if why ~= nil then mod.expect(why, "string", "the reason to kick") end
  local id = id_of(self)
  sys.defer(function() mod.node("kick", id, text.cut(why or "", MAX_TEXT_BYTES)) end)
end

arguments.make_strict(methods, "player:")

local FACTS = { id = 1, name = 2, online = 3, ping = 4 }
local SERVER_FACTS = { account = true, hello = true }

local metatable = sys.player_metatable()

function metatable.__index(player, key)
  if FACTS[key] then return (select(FACTS[key], sys.player_facts(player))) end
  if not methods[key] and not SERVER_FACTS[key] then text.fail('a player has no field "%s"', key) end
  if mod.side == "client" then return nil end
  return methods[key] or mod.node(key, id_of(player))
end

function metatable.__newindex(_, key)
  text.fail('cannot set "%s" on a player; use the player as the key of a table, such as one from mw.keep', key)
end

function metatable.__tostring(player) return (select(2, sys.player_facts(player))) end

function mod.mw.players() return sys.players() end

function mod.mw.player(id)
  if math.type(id) ~= "integer" then text.fail("mw.player takes a player's id, not %s", sys.type(id)) end
  return sys.player(id)
end
