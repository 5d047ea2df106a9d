---@meta moonwire.output
--- Standard output and error, written by a thread (core/app/output.c).
local output = {}

---@param descriptor 1|2
---@param text string
---@return boolean queued false if too much is waiting already
function output.write(descriptor, text) end

--- Waits until all is written, or nothing has been for a second.
function output.flush() end

return output
