---@meta moonwire.sys.embedder
--- The game that embeds this node. Only the trusted VM has it.
local embedder = {}

--- Runs a function that the game has registered.
---@param number integer
---@param arguments string encoded
---@return boolean ok
---@return string result encoded
function embedder.call(number, arguments) end

--- Whether the host should ask for notices.
---@param any boolean
function embedder.set_notices(any) end

return embedder
