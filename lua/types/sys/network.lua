---@meta moonwire.sys.network
--- A node's identity and sockets. Only the trusted VM has it.
local network = {}

--- Sets the node's role and key, before it has any link.
---@param is_server boolean
---@param secret string
---@return string public_key
function network.identify(is_server, secret) end

--- Sets the payload of a server's message of the handshake.
---@param challenge string
function network.set_challenge(challenge) end

--- Sets the key that the next server to be dialled must have.
---@param key string or its start; empty for any
function network.expect_key(key) end

--- Sets the payload of the handshake's last message, for when this node dials.
---@param greeting string
function network.set_greeting(greeting) end

---@param host string
---@param port integer
---@param players integer
---@return integer? port
---@return string? problem
function network.listen(host, port, players) end

---@param host string
---@param port integer
---@return integer? peer
---@return string? problem
function network.connect(host, port) end

--- Makes the connections that this node dials from now on worse.
---@param round_trip_ms integer is added, half of it each way
---@param jitter_ms integer the most by which each way's delay varies
---@param loss number the share of datagrams that is dropped each way
function network.set_lag(round_trip_ms, jitter_ms, loss) end

--- Lets players come by way of this relay. The `news` entry hears how that goes.
---@param host string
---@param port integer
---@param listed boolean?
---@return integer? ok
---@return string? problem
function network.open_room(host, port, listed) end

--- `connect`, to the server with the expected key, by way of this relay or at its direct address.
---@param host string
---@param port integer
---@param direct_host string?
---@param direct_port integer?
---@param is_urgent boolean? begins through the relay, without waiting for a hole
---@return integer? peer
---@return string? problem
function network.call_room(host, port, direct_host, direct_port, is_urgent) end

--- Sets what a listing query is answered with.
---@param listing string
function network.set_listing(listing) end

---@return {busy: boolean, ignored: table<string, integer>, [string]: integer} counters since the node started
function network.traffic() end

--- From now on the `tapped` entry is shown all that arrives: on this channel, or else on every one.
---@param channel integer?
function network.tap(channel) end

--- For specs: sends the server these bytes as a voice frame, with no need of a codec.
---@param packet string
function network.send_voice(packet) end

return network
