---@meta moonwire.simnet
--- The simulated network under ENet in specs (core/app/simnet.c).
local simnet = {}

---@param now_ns integer
function simnet.set_time(now_ns) end

--- What happens to the datagrams of the connections that are dialled from now on, in both directions.
---@param latency_s number
---@param jitter_s number the most that a delay differs from the latency
---@param loss number from 0 to 1
---@param duplicates number from 0 to 1
---@param seed integer
function simnet.set_link(latency_s, jitter_s, loss, duplicates, seed) end

--- The next socket gets this port, if it is free.
---@param port integer
function simnet.set_port(port) end

--- Gives a socket a new port, as a NAT that has forgotten its mapping does.
---@param port integer
---@return integer? new_port nil if nothing has that port
function simnet.rebind(port) end

--- How many datagrams there have been in this process so far.
---@return integer sent
---@return integer lost
---@return integer duplicated
function simnet.counts() end

--- Says which machine the nodes that are updated from now on run on. All start on machine 0.
---@param machine integer from 0 to 63
function simnet.set_machine(machine) end

--- Stops or restarts the datagrams from one machine to another, in that direction only.
---@param from integer
---@param to integer
---@param is_blocked boolean
function simnet.block(from, to, is_blocked) end

--- Ends every block.
function simnet.heal() end

return simnet
