---@meta moonwire.sys.roster
--- Players.
local roster = {}

---@param id integer?
---@return any
function roster.player(id) end

---@return any[]
function roster.players() end

---@param player any
---@return integer id
---@return string name
---@return boolean online
---@return integer ping
function roster.facts(player) end

---@return table
function roster.metatable() end

--- A handle that stands for no player.
---@return any
function roster.nobody() end

--- Puts a player who is away on the roster.
---@param id integer
---@param name string
function roster.remember(id, name) end

return roster
