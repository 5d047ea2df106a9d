--- Explains to a player why their connection ended.
local address = require "moonwire.shared.address"
local invite = require "moonwire.shared.invite"
local network = require "moonwire.sys.network"
local text = require "moonwire.text"

local FIXED = {
  quit = "You left.",
  stopped = "The server stopped.",
  kicked = "You were kicked.",
  timeout = "The connection to the server was lost.",
  reset = "The server no longer knows this connection; it has probably restarted.",
  replaced = "Your account joined from somewhere else. To play twice on one machine, give each client its own --home.",
  slow = "Your connection could not keep up with the server.",
  flood = "This client sent too much, too fast.",
  handshake = "The encrypted handshake with the server failed.",
  unsealed = "A packet was altered on its way, so the connection was closed.",
  standing_by = "That server is a standby, and does not host the game just now.",
  unseated = "That server has only just taken the game over. Try again.",
  memory = "The connection ran out of memory.",
}

--- These quote the text that came with the reason.
local WITH_DETAIL = {
  stopped = "The server stopped: %s",
  kicked = "You were kicked: %s",
  moved = "You were moved to %s.",
  migrated = "The game has moved to another host. To play on: moonwire join %s",
  superseded = "The game has moved to another host. To play on: moonwire join %s",
  fenced = "The host has lost its standby, %s, which may have taken the game over. It lets nobody play until it knows.",
  refused = "The server turned you away: %s",
  malformed = "The connection was closed over %s.",
}

--- These name the server.
local OF_SERVER = {
  unreachable = "No answer from %s. Check that the server is running and its UDP port is reachable.",
  no_address = "The name in %s has no address. Check its spelling, and your network.",
  key = "The key of %s has changed. Either the server was reinstalled, or somebody is pretending to be it.",
}

--- These name the relay.
local OF_RELAY = {
  no_relay = "No answer from the relay %s. It is down, or its UDP port cannot be reached from here.",
  no_room = "The host is not at the relay %s. Their game is not running, or this invite is for another one.",
  relay_full = "The relay %s, or the host, has no room for another player.",
}

---@param server string
---@param theirs string the server's protocol; empty if it is no Moonwire server
---@return string
local function explain_protocol(server, theirs)
  if theirs == "" then return ("%s is not a Moonwire server."):format(server) end
  local own = network.traffic().protocol
  local advice = (tonumber(theirs) or 0) > own and "Update Moonwire to join it." or "Its operator must update Moonwire."
  return ("The server speaks protocol %s and this client speaks protocol %d. %s"):format(theirs, own, advice)
end

---@param reason string
---@param detail string
---@param target mw.Target
---@return string
return function(reason, detail, target)
  local server = (target.direct or target.relay) and invite.describe(target) or "the server"
  if OF_RELAY[reason] and target.relay then return OF_RELAY[reason]:format(address.show(target.relay)) end
  if reason == "key" and #(target.key or "") == invite.KEY_BYTES then
    return ("The key of %s is not the one in the invite, so it is another server. Ask for a new one."):format(server)
  end
  local unresolved = reason == "no_address" and (target.relay or target.direct)
  if unresolved and address.has_zone(unresolved.host) then
    return ("%s %s."):format(address.show(unresolved), address.why_unresolved(unresolved.host))
  end
  if OF_SERVER[reason] then return OF_SERVER[reason]:format(server) end
  if reason == "protocol" then return explain_protocol(server, detail) end
  if WITH_DETAIL[reason] and (detail ~= "" or not FIXED[reason]) then return WITH_DETAIL[reason]:format(detail) end
  return FIXED[reason] or detail ~= "" and detail or "The server closed the connection: " .. text.clean(reason)
end
