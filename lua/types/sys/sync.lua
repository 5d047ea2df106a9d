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
function sync.sampled(entity) end

--- On a client: the value to draw.
---@param entity any
---@param field string
---@return any
function sync.smooth(entity, field) end

--- On a client that is predicting: draws what the prediction changes of the entity at once.
---@param entity any
function sync.snap(entity) end

--- On a client: how often the server's state has shown its predictions to be wrong.
---@return integer
function sync.corrections() end

--- On a server: this tick's move of the entity's family is neither smoothed nor rewound across.
---@param entity any
function sync.teleport(entity) end

--- On a server: keeps the history that `rewind` reads, for as long as this VM lives.
function sync.keep_history() end

--- On a server: calls `fn` while stream fields read as the player was drawing them, and nothing can be changed.
---@param player any
---@param fn function
---@return any ...
function sync.rewind(player, fn) end

--- The same on a client, by what it has drawn itself.
---@param player any
---@param fn function
---@return any ...
function sync.rewind_drawn(player, fn) end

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
