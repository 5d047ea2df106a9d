--- Says in plain words why a connection ended.
local sys = require "moonwire.sys"
local text = require "moonwire.text"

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

---@param reason string
---@param detail string
---@param address string
---@return string
return function(reason, detail, address)
  if reason == "unreachable" then
    return ("No answer from %s. Check that the server is running and its UDP port is reachable."):format(address)
  elseif reason == "protocol" and detail == "" then
    return ("%s is not a Moonwire server."):format(address)
  elseif reason == "protocol" then
    return ("The server speaks protocol %s and this client speaks protocol %d. Update whichever is older."):format(
      detail,
      sys.traffic().protocol
    )
  elseif reason == "key" then
    return ("The key of %s has changed. Either the server was reinstalled, or somebody is pretending to be it."):format(
      address
    )
  elseif reason == "stopped" and detail ~= "" then
    return "The server stopped: " .. detail
  elseif reason == "refused" then
    return "The server turned you away: " .. detail
  elseif reason == "kicked" then
    return detail == "" and "You were kicked." or "You were kicked: " .. detail
  elseif reason == "malformed" then
    return "The connection was closed over " .. detail .. "."
  end
  return FIXED[reason] or detail ~= "" and detail or "The server closed the connection: " .. text.clean(reason)
end
