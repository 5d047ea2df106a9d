--- Takes the clients' requests for voice, and tells the mods who is speaking.
--- The frames themselves never leave core/server/voice.c.
local control = require "moonwire.node.base.control"
local roster = require "moonwire.sys.roster"
local routes = require "moonwire.sys.routes"
local vms = require "moonwire.sys.vms"

local voice = {}

--- Handles a client's `listen`.
---@param session mw.Session
---@param is_listening any
---@param blocked any
function voice.listen(session, is_listening, blocked)
  local is_valid = type(is_listening) == "boolean" and (blocked == nil or type(blocked) == "table")
  control.require(is_valid and routes.listen(session.peer, is_listening, blocked or {}), "a malformed listen")
end

--- Tells each mod that a player has begun or stopped speaking.
---@param running mw.Running
---@param id integer
---@param is_speaking boolean
function voice.announce(running, id, is_speaking)
  local player = roster.player(id)
  for _, mod in ipairs(running.list) do
    vms.call(mod.slot, "player_speaks", player, is_speaking)
  end
end

return voice
