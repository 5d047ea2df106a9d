---@meta moonwire.sys.seats
--- How a game stops on one host and goes on at another, with its players still online. Only a server's trusted VM has it.
local seats = {}

--- While a server is frozen it runs no input, and keeps the players' requests and control messages for later.
---@param on boolean
function seats.freeze(on) end

--- Returns how many ticks the game has had, which is its time on the wire.
---@return integer
function seats.ticks() end

--- Continues another host's count of ticks. The tick rate must be set first.
---@param ticks integer
function seats.resume_ticks(ticks) end

--- Makes a peer with no connection, which can be admitted as a player. What is sent to it waits.
---@return integer peer
function seats.reserve() end

--- Gives such a peer the connection of one that has just finished its handshake.
---@param placeholder integer
---@param arrived integer
---@return boolean is_filled false if either is gone or closing
function seats.fill(placeholder, arrived) end

---@return string focuses of all players
function seats.pack_focuses() end

--- Raises if the bytes are malformed. A focus whose player or entity is not here is skipped.
---@param focuses string
function seats.unpack_focuses(focuses) end

---@return string routes who hears each player, and who is silenced
function seats.pack_voice() end

--- Returns a number that grows whenever a route or a silence changes.
---@return integer
function seats.voice_changes() end

--- Raises if the bytes are malformed. The players must be online.
---@param routes string
function seats.unpack_voice(routes) end

return seats
