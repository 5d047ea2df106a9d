---@meta moonwire.sys.connection
--- One peer's connection. Only the trusted VM has it.
local connection = {}

---@param peer integer
---@return string key
---@return string address
---@return integer download_bytes_in_flight
---@return number loss from 0 to 1
---@return string? route
---@return integer ordered_bytes_in_flight
---@return integer round_trip_ms
function connection.facts(peer) end

---@param peer integer
---@param body string
function connection.control(peer, body) end

---@param peer integer
---@param chunk string
function connection.download(peer, chunk) end

---@param peer integer
---@return integer bytes of the events that wait for the peer's gates
function connection.held_bytes(peer) end

--- Counts the reliable events that were refused since the last call, because too many were held for the peer.
---@param peer integer
---@return integer
function connection.take_lost_events(peer) end

--- Names the events that pass a gate which is "swapping", and sends those of them that were held.
---@param peer integer
---@param ids integer[] of messages
function connection.set_readable(peer, ids) end

---@param peer integer
---@param reason string
---@param text string
function connection.close(peer, reason, text) end

--- Puts a peer on the roster as a player.
---@param peer integer
---@param player integer
---@param name string
---@return boolean admitted false if memory ran out
function connection.admit(peer, player, name) end

---@param peer integer
---@param why string if it is empty, the other clients are not told
function connection.dismiss(peer, why) end

--- See mw_gate. Opening or shutting one releases what it held.
---@param peer integer
---@param slot integer
---@param gate "waiting"|"swapping"|"open"|"shut"
function connection.gate(peer, slot, gate) end

---@param peer integer
---@param table integer
---@param on boolean
function connection.subscribe(peer, table, on) end

--- Asks for a `caught_up`, once the peer has all that it subscribed to.
---@param peer integer
function connection.await_state(peer) end

--- Takes back every frame that has not left yet, for one peer or for all.
---@param peer integer?
function connection.retract(peer) end

--- Sends a packet on the standby channel at once.
---@param peer integer
---@param packet string
function connection.send_standby(peer, packet) end

--- Returns nothing if the peer has no connection.
---@param peer integer
---@return number? silent_s since its last packet on any channel
---@return integer? bytes_in_flight on the standby channel
function connection.standby_facts(peer) end

return connection
