---@meta moonwire.sys.vms
--- A node's VMs: the trusted one in slot 0, and one for each mod.
local vms = {}

--- Calls an entry of the VM in a slot, copying arguments and results. Slot 0 is the trusted VM.
---@param slot integer
---@param entry string
---@param ... any
---@return any ...
function vms.call(slot, entry, ...) end

--- Names the table that the next generation of this mod may copy.
---@param root table
function vms.offer_kept(root) end

--- Copies that table from the generation before. What is not data becomes a function.
---@param bytes string? the table as another host encoded it, if that generation ran there
---@return table root
---@return boolean has_functions
function vms.take_kept(bytes) end

--- Puts a new VM in a slot, and parks the old one until `decide` or `keep_as_spare`.
---@param slot integer
---@param uses_spare boolean? takes the slot's spare, if it has one
---@return boolean was_spare
function vms.open(slot, uses_spare) end

--- Puts the old VM back, and keeps the new one for a later `open`.
---@param slot integer
function vms.keep_as_spare(slot) end

--- Closes a slot's spare, and the VM that `decide` left for later.
---@param slot integer
function vms.close_unused(slot) end

--- Closes the old VM, or the new one.
---@param slot integer
---@param keep_new boolean
---@param closes_later boolean? leaves the closing to `close_unused`
function vms.decide(slot, keep_new, closes_later) end

---@param slot integer
function vms.close(slot) end

---@param slot integer
---@return integer bytes
function vms.memory(slot) end

return vms
