---@meta moonwire.sys.recording
--- Records play, and plays it again. core/server/recording.h has the format. Only a server's trusted VM has it.
local recording = {}

--- Takes the entries that have been recorded since the last call.
---@param room integer the bytes that these and the next may have together; 0 stops the recording
---@return string entries
---@return boolean is_whole false if it was off, or ran out of room
function recording.take(room) end

---@return boolean
function recording.is_on() end

---@param note string
function recording.note(note) end

--- Records the spawns since the last tick now, as a server that answers between two ticks does.
function recording.add_spawns() end

--- Copies the next slice of the world, with the changes since the last. core/store/shipping.h has the encoding.
---@param rows integer
---@param is_first boolean
---@return string deleted
---@return string written
---@return boolean is_done
---@return integer last_id
function recording.copy_world(rows, is_first) end

--- Reads one entry. After its kind come:
---   "tick"      the count of ticks
---   "note"      the note
---   "spawn"     the table's id, the entity's id, and its encoded key
---   "message"   the message's id, the player's id, the fields, the stamp, and whether a hold is pressed
---@param entries string
---@param offset integer from 0
---@return integer next_offset
---@return "tick"|"note"|"spawn"|"message" kind
---@return any ...
function recording.read(entries, offset) end

--- Gives a peer from `seats.reserve` a connection that discards all that is sent to it.
---@param peer integer
---@param key string its player's
function recording.stand_in(peer, key) end

--- Runs a player's message now. Raises if the fields do not fit it.
---@param peer integer
---@param message integer
---@param fields table
---@param stamp string
---@param is_down boolean
---@return string? reason of a denial
---@return any detail the denial's text, or else the reply
function recording.play(peer, message, fields, stamp, is_down) end

return recording
