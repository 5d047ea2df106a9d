---@meta moonwire.core
--- Nodes for Lua (core/app/module.c).
local core = { version = "" }

---@class mw.CoreNode
local Node = {}

--- Calls an entry of the node's trusted VM. Raises if it fails.
---@param name string
---@param ... any
---@return any ...
function Node:call(name, ...) end

---@param now_ns integer
---@return integer wait_ns
---@return boolean has_notices
function Node:update(now_ns) end

--- These three are `mw_speak`, `mw_stop_speaking` and `mw_hear`. Samples are strings, in the machine's byte order.
---@param samples string
---@param threshold number?
---@return true? ok
---@return string? problem
function Node:speak(samples, threshold) end

---@return true? ok
---@return string? problem
function Node:stop_speaking() end

---@param count integer at most a second's
---@return string? samples
---@return string? problem
function Node:hear(count) end

--- Has a server accept this many players through a gateway.
---@param gateway mw.Gateway
---@param players integer
function Node:listen_on(gateway, players) end

function Node:close() end

---@return mw.CoreNode
function core.node() end

---@param server mw.CoreNode
---@param client mw.CoreNode
---@param latency_ns integer?
function core.pair(server, client, latency_ns) end

--- What a handle in a call's result stands for.
---@param value any
---@return "entity"|"player"|nil kind
---@return integer? id
function core.identify(value) end

--- `mw.vec`.
---@param x number|table
---@param y number?
---@param z number?
---@return table
function core.vec(x, y, z) end

--- Returns a descriptor that becomes readable when a node wants an update because a datagram has come.
---@return integer? descriptor nil on Windows
function core.doorbell() end

--- Makes that descriptor quiet again.
function core.answer_doorbell() end

--- From now on, only this user can read the files that the process makes.
function core.keep_files_private() end

--- Waits until a file, or a folder's list of names, is on the disk.
---@param path string
---@return boolean ok
function core.sync(path) end

--- Whether some program has the file open for writing. Only Windows tells that.
---@param path string
---@return boolean
function core.has_writer(path) end

return core
