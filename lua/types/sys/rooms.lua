---@meta moonwire.sys.rooms
--- Who and what is in which room; see core/world/rooms.h.
local rooms = {}

---@param subject any an entity or a player
---@param room any nil takes it out
function rooms.place(subject, room) end

--- The room's entity need not exist on this side.
---@param subject any an entity or a player
---@return any room
function rooms.room_of(subject) end

--- Those who are online, in the order in which they were placed.
---@param room any
---@return any[]
function rooms.players(room) end

---@param room any
---@return any[] entities
function rooms.contents(room) end

--- For the trusted VM: the occupants whose player is away, or is no longer where they say.
---@return any[]
function rooms.idle_occupants() end

--- For the trusted VM: despawns an entity, but leaves the saved entities that are in it.
---@param entity any
function rooms.evict(entity) end

--- For the trusted VM: whether some entity of the table is in a room.
---@param table integer
---@return boolean
function rooms.is_any_placed(table) end

--- For the trusted VM: a count that goes up whenever some player may have come to be in another room.
---@return integer
function rooms.player_moves() end

--- For the trusted VM: the id of a player's room, or 0.
---@param player integer
---@return integer
function rooms.id_for_player(player) end

return rooms
