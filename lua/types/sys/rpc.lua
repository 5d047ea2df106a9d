---@meta moonwire.sys.rpc
--- Sending the schema's messages, and running their handlers.
local rpc = {}

--- Without `to`, to everyone.
---@param message integer
---@param fields table?
---@param to any[]?
function rpc.send(message, fields, to) end

--- The token comes back to this VM's `answer` entry.
---@param message integer
---@param fields table?
---@param token integer
---@param down boolean? for a hold
function rpc.request(message, fields, token, down) end

--- How many of a predicted input can be sent now, without one being held for the next tick.
---@param message integer
---@return integer
function rpc.inputs_due(message) end

--- Says what the core calls for a request, input or press.
---@param message integer
---@param label string
---@param owner function the mod's handler, which `fn` is or calls
---@param explain function the message handler
---@param fn function
function rpc.set_handler(message, label, owner, explain, fn) end

--- Runs that as a transaction.
---@param message integer
---@param player table
---@param fields table
---@param down boolean?
---@return string? reason of a denial
---@return string? text
function rpc.run_handler(message, player, fields, down) end

--- Raises for a handler's results that do not fit the reply.
---@param message integer
---@param ... any
---@return boolean answers false for a denial
function rpc.check_reply(message, ...) end

--- The fields as a handler would get them. Raises if they do not fit.
---@param message integer
---@param fields table
---@return table
function rpc.conform(message, fields) end

--- Raises if this mod is sending the player too much.
---@param player integer
---@param bytes integer
function rpc.charge(player, bytes) end

--- For a client's trusted VM, when its connection is lost: while it is following, requests wait for the next one.
---@param is_following boolean
---@param may_have_run boolean? the unanswered requests that have left are denied as `interrupted`, and not sent again
function rpc.follow(is_following, may_have_run) end

return rpc
