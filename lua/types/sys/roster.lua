---@meta moonwire.sys.roster
--- Players.
local roster = {}

---@param id integer?
---@return any
function roster.player(id) end

---@return any[]
function roster.players() end

---@param player any
---@param without_name boolean? leaves the name empty, which saves a server reading it for an absent player
---@return integer id
---@return string name
---@return boolean online
---@return integer ping
function roster.facts(player, without_name) end

---@return table
function roster.metatable() end

--- A handle that stands for no player.
---@return any
function roster.nobody() end

--- Server: says that the accounts with ids from 1 to this exist.
---@param count integer
function roster.set_account_count(count) end

--- Server: says that the account of a player who is away has a new name.
---@param id integer
---@param name string
function roster.rename(id, name) end

return roster
