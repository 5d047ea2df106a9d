--- Control messages: a name and plain values, sent from one node's trusted VM to the other's.
--- docs/reference/protocol.md lists them.
local connection = require "moonwire.sys.connection"
local errors = require "moonwire.node.base.errors"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"

local control = {}

---@param peer integer
---@param name string
---@param ... any
function control.send(peer, name, ...) connection.control(peer, plain.encode(name, name, ...)) end

--- Sends a message on the standby channel, where nothing waits for a tick, a disk or a standby.
--- docs/reference/protocol.md lists those messages.
---@param peer integer
---@param name string
---@param ... any
function control.send_now(peer, name, ...) connection.send_standby(peer, plain.encode(name, name, ...)) end

local Malformed = {}

--- Validates what a peer sent, inside a handler. If `ok` is false, the handler ends and the connection is closed.
---@param ok any
---@param what string names the fault for the peer
function control.require(ok, what)
  if not ok then error(setmetatable({ what = what }, Malformed)) end
end

---@param value any
---@param most integer
---@return boolean
function control.is_text(value, most) return type(value) == "string" and #value <= most end

--- Decodes a message and calls `handlers[name](subject, ...)`. A malformed message closes the connection.
---@param peer integer
---@param body string
---@param handlers table<string, function>
---@param subject any
function control.dispatch(peer, body, handlers, subject)
  local ok, problem = pcall(function()
    local values = table.pack(errors.catch(plain.decode, body))
    control.require(values[1] and handlers[values[2]], "an unknown control message")
    handlers[values[2]](subject, table.unpack(values, 3, values.n))
  end)
  if ok then return end
  if getmetatable(problem) ~= Malformed then text.fail("%s", problem) end
  connection.close(peer, "malformed", assert(problem).what)
end

return control
