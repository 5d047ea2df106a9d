---@meta moonwire.sys.routes
--- Who hears whom, on a server. A mod's VM changes only its own routes, and a call for an absent speaker does nothing.
local routes = {}

--- Checks a list of players, and encodes it for `set`.
---@param players table
---@return string
function routes.pack_list(players) end

---@param speaker any
---@param kind "nobody"|"everyone"|"radius"|"list"|"room"
---@param detail number|string|nil the radius, or the packed list
function routes.set(speaker, kind, detail) end

---@param speaker any
---@param is_silenced boolean
function routes.silence(speaker, is_silenced) end

--- The players whom the mods were last told are speaking, in the order in which they joined.
---@return any[]
function routes.speakers() end

--- Trusted. Removes every route and silence of a mod.
---@param slot integer
function routes.lift(slot) end

--- Trusted. Records what a client wants to be sent.
---@param peer integer
---@param is_listening boolean
---@param blocked table the ids of the speakers whom it does not want
---@return boolean fits false if there are too many of those; nothing has then changed
function routes.listen(peer, is_listening, blocked) end

--- Trusted. Counts since the server started.
---@return integer frames_in
---@return integer frames_out
---@return table<string, integer> dropped by reason
function routes.counts() end

return routes
