--- Explains to a player why their connection ended.
local address = require "moonwire.shared.address"
local invite = require "moonwire.shared.invite"
local network = require "moonwire.sys.network"
local phrase = require "moonwire.shared.phrase"
local text = require "moonwire.text"

--- These reasons have the message "closed_REASON".
local FIXED = text.word_set [[
  quit stopped kicked timeout reset replaced slow flood handshake unsealed standing_by unseated memory
  crowded needs_link
]]

--- These have "closed_REASON_detail", which quotes the text that came with the reason.
local WITH_DETAIL = text.word_set "stopped kicked moved migrated superseded fenced refused malformed"

--- These name the server, and these the relay.
local OF_SERVER = { unreachable = "closed_unreachable", no_address = "closed_no_address", key = "key_changed" }
local OF_RELAY = text.word_set "no_relay no_room relay_full"

---@param server mw.Text
---@param theirs string the server's protocol; empty if it is no Moonwire server
---@return mw.Text
local function explain_protocol(server, theirs)
  if theirs == "" then return phrase.built_in("closed_no_moonwire", { server = server }) end
  local own = network.traffic().protocol
  local key = (tonumber(theirs) or 0) > own and "closed_protocol_newer" or "closed_protocol_older"
  return phrase.built_in(key, { theirs = theirs, own = own })
end

---@param reason string
---@param detail string in the player's language, if the server wrote it for them
---@param target mw.Target
---@return mw.Text
return function(reason, detail, target)
  local server = (target.direct or target.relay) and invite.describe(target) or phrase.built_in "the_server"
  if OF_RELAY[reason] and target.relay then
    return phrase.built_in("closed_" .. reason, { relay = address.show(target.relay) })
  end
  if reason == "key" and #(target.key or "") == invite.KEY_BYTES then
    return phrase.built_in("key_not_invited", { server = server })
  end
  local unresolved = reason == "no_address" and (target.relay or target.direct)
  if unresolved and address.has_zone(unresolved.host) then
    return ("%s %s."):format(address.show(unresolved), address.why_unresolved(unresolved.host))
  end
  if OF_SERVER[reason] then return phrase.built_in(OF_SERVER[reason], { server = server }) end
  if reason == "protocol" then return explain_protocol(server, detail) end
  if WITH_DETAIL[reason] and (detail ~= "" or not FIXED[reason]) then
    return phrase.built_in("closed_" .. reason .. "_detail", { detail = detail })
  end
  if FIXED[reason] then return phrase.built_in("closed_" .. reason) end
  return detail ~= "" and detail or phrase.built_in("closed_other", { reason = text.clean(reason) })
end
