--- Voice on the server: who hears whom, who is silenced, and who is speaking.
local arguments = require "moonwire.sandbox.arguments"
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

--- The client-only library has no such module, and never calls the functions below.
local routes = package.loaded["moonwire.sys.routes"]

local RANGE_KEYS = { radius = true }

--- Checks mw.voice's second argument. A list is copied now, so that a later change to it has no effect.
---@param to any
---@return "nobody"|"everyone"|"radius"|"list"|"room" kind
---@return number|string|nil detail
local function read_route(to)
  if to == nil then return "nobody" end
  if to == "everyone" or to == "room" then return to end
  if plain.type(to) ~= "table" then
    local given = type(to) == "string" and ("%q"):format(to) or plain.type(to)
    text.fail('mw.voice takes a list of players, { radius = r }, "room", "everyone" or nil, not %s', given)
  end
  if type(next(plain.thaw(to))) ~= "string" then
    return "list", routes.pack_list(arguments.check_list(to, "mw.voice's listeners"))
  end
  arguments.check_keys(to, "mw.voice's second argument", RANGE_KEYS)
  local radius = to.radius
  mod.expect(radius, "number", "mw.voice's radius")
  if radius < 0 or radius ~= radius then text.fail("mw.voice's radius must be 0 or more, not %s", radius) end
  return "radius", radius
end

function mod.server.voice(speaker, to)
  mod.expect(speaker, "player", "mw.voice's first argument")
  local kind, detail = read_route(to)
  transaction.defer(function() routes.set(speaker, kind, detail) end)
end

function mod.server.silence(player, is_silenced)
  mod.expect(player, "player", "mw.silence's first argument")
  mod.expect(is_silenced, "boolean", "mw.silence's second argument")
  transaction.defer(function() routes.silence(player, is_silenced) end)
end

function mod.server.speakers() return routes.speakers() end

function mod.server.on_speaking(fn) return events.listen(events.SPEAKING, fn, "speaking") end

---@param player any
---@param is_speaking boolean
function mod.entries.player_speaks(player, is_speaking)
  transaction.act_for(player.id)
  events.fire(events.SPEAKING, player, is_speaking)
end
