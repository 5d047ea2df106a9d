---@meta moonwire.sys.sync
--- Replication: who sees which entity, and what a client knows of the server's state.
local sync = {}

--- Has a mod's views computed again.
---@param slot integer
---@param player any?
function sync.refresh(slot, player) end

---@param player any
---@param entity any
---@param radius number?
function sync.focus(player, entity, radius) end

---@param player any
---@return boolean
function sync.has_focus(player) end

--- Lifts every focus that this mod set last.
---@param slot integer
function sync.lift_focuses(slot) end

---@param entity any
---@return boolean
function sync.has_position(entity) end

--- How many players are sent the entity.
---@param entity any
---@return integer
function sync.watchers(entity) end

---@param entity any
---@return number? game_s
---@return number? tick_s
function sync.sampled(entity) end

---@param entity any
---@param local_id integer?
function sync.bind(entity, local_id) end

---@param table integer
---@param local_id integer
---@return any
function sync.bound(table, local_id) end

---@param entity any
---@return integer?
function sync.local_id(entity) end

return sync
