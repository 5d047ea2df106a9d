---@meta moonwire.gateway
--- core/gateway, which the program loads from gateway.so.
local gateway = {}

--- Lets the process open as many files and sockets as it may.
---@return integer limit
function gateway.raise_descriptor_limit() end

---@class mw.Gateway
local Gateway = {}

--- Opens the UDP socket, for WebRTC.
---@param ip string
---@param port integer
---@return string? fingerprint the SHA-256 of the certificate
---@return string? problem
function Gateway:listen(ip, port) end

--- Begins a session on a WebSocket. It returns nothing if memory runs out.
---@param descriptor integer
---@param ip string the player's
---@param port integer
---@return integer? id
---@return string password for ICE
---@return boolean is_crowded too many others, of this address or of all, are in their handshake
function Gateway:adopt(descriptor, ip, port) end

--- Sends the browser a text. These three do nothing for a session that has ended.
---@param id integer
---@param text string
function Gateway:tell(id, text) end

--- Sends a datagram, which also confirms the session.
---@param id integer
---@param datagram string
function Gateway:send(id, datagram) end

---@param id integer
---@param reason string
function Gateway:end_session(id, reason) end

---@return integer? id nil if no datagram is waiting
---@return string datagram
function Gateway:receive() end

function Gateway:flush() end

function Gateway:close() end

--- Runs the timers.
---@return integer[] ids of the sessions that have ended since the last call, whose sockets are the caller's to close
function Gateway:tend() end

---@return mw.Gateway
---@return integer descriptor readable when `receive` has work
function gateway.open() end

--- Answers a WebSocket's Sec-WebSocket-Key.
---@param key string
---@return string
function gateway.accept_key(key) end

return gateway
