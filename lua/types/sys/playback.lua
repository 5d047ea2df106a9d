---@meta moonwire.sys.playback
--- A client's voice (core/client/voice.c). Only the trusted VM has it.
local playback = {}

--- Lets the frames that the host speaks go out on this connection, and on no other.
---@param peer integer
function playback.send_to(peer) end

--- Does nothing for a player who has not spoken lately. A new speaker is silent until this is called.
---@param player integer
---@param gain number
function playback.set_gain(player, gain) end

---@param player integer
---@return number distance in their newest frame, from 0 to 1
function playback.distance(player) end

--- Frames so far: those that arrived, those of them that came too late, and the missing ones that FEC recovered or
--- that were concealed.
---@return {received: integer, late: integer, recovered: integer, concealed: integer}
function playback.counts() end

return playback
