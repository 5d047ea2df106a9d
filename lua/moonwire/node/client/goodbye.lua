--- Says in plain words why a connection ended.
local addresses = require "moonwire.shared.address"
local invite = require "moonwire.shared.invite"
local network = require "moonwire.sys.network"
local text = require "moonwire.shared.text"

local FIXED = {
  quit = "You left.",
  stopped = "The server stopped.",
  timeout = "The connection to the server was lost.",
  replaced = "Your account joined from somewhere else. To play twice on one machine, give each client its own --home.",
  slow = "Your connection could not keep up with the server.",
  flood = "This client sent too much, too fast.",
  handshake = "The encrypted handshake with the server failed.",
  unsealed = "A packet was altered on its way, so the connection was closed.",
  memory = "The connection ran out of memory.",
}

local OF_RELAY = {
  no_relay = "No answer from the relay %s. It is down, or its UDP port cannot be reached from here.",
  no_room = "The host is not at the relay %s. Their game is not running, or this invite is for another one.",
  relay_full = "The relay %s, or the host, has no room for another player.",
}

---@param reason string
---@param detail string
---@param target mw.Target
---@return string
return function(reason, detail, target)
  local address = (target.direct or target.relay) and invite.describe(target) or "the server"
  if OF_RELAY[reason] and target.relay then
    return OF_RELAY[reason]:format(addresses.show(target.relay))
  elseif reason == "key" and #(target.key or "") == invite.KEY_BYTES then
    return ("The key of %s is not the one in the invite, so it is another server. Ask for a new one."):format(address)
  elseif reason == "unreachable" then
    return ("No answer from %s. Check that the server is running and its UDP port is reachable."):format(address)
  elseif reason == "protocol" and detail == "" then
    return ("%s is not a Moonwire server."):format(address)
  elseif reason == "protocol" then
    local own = network.traffic().protocol
    local advice = (tonumber(detail) or 0) > own and "Update Moonwire to join it."
      or "Its operator must update Moonwire."
    return ("The server speaks protocol %s and this client speaks protocol %d. %s"):format(detail, own, advice)
  elseif reason == "key" then
    return ("The key of %s has changed. Either the server was reinstalled, or somebody is pretending to be it."):format(
      address
    )
  elseif reason == "stopped" and detail ~= "" then
    return "The server stopped: " .. detail
  elseif reason == "moved" then
    return ("You were moved to %s."):format(detail)
  elseif reason == "refused" then
    return "The server turned you away: " .. detail
  elseif reason == "kicked" then
    return detail == "" and "You were kicked." or "You were kicked: " .. detail
  elseif reason == "malformed" then
    return "The connection was closed over " .. detail .. "."
  end
  return FIXED[reason] or detail ~= "" and detail or "The server closed the connection: " .. text.clean(reason)
end
