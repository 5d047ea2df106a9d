---@meta moonwire.udp
--- The core's UDP carrier, for the program's own sockets (core/app/udp.c).
local udp = {}

---@class mw.Carrier
local Carrier = {}

--- Listens as a server does, on one socket for each family. It blocks to look up a name.
---@param host string
---@param port integer 0 picks a free one
---@return mw.Carrier?
---@return integer|string port_or_problem
function udp.open(host, port) end

--- The route to an IP address.
---@param ip string
---@param port integer
---@return string?
function udp.route(ip, port) end

--- Looks a name up on a thread that nothing waits for. One of libuv's lookups would keep the program from ending.
---@param host string
---@param port integer
---@return fun(): string[]? poll gives the addresses, as "192.0.2.1:9", once the lookup has finished
function udp.look_up(host, port) end

--- What an event loop must wait on.
---@return integer ...
function Carrier:descriptors() end

--- Returns nothing if no datagram is waiting.
---@return string? datagram
---@return string sender as "192.0.2.1:9" or "[2001:db8::1]:9"
---@return string route by which an answer leaves from the address that was called
function Carrier:receive() end

--- Queues a datagram until the next `flush`.
---@param datagram string
---@param route string
function Carrier:send(datagram, route) end

function Carrier:flush() end

function Carrier:close() end

return udp
