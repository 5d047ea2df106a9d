local mw = require "moonwire"

local Mode = mw.entity "Mode"

--- Says which room a player is in, with its code if it has one.
---@param match lobby.Match
---@return Phrase
return function(match)
  local values = { number = match.key, mode = assert(Mode:get(match.mode)).title, code = match.code }
  return mw.t(match.access == "private" and "in_private_room" or "in_room", values)
end
