---@meta moonwire.inotify
--- inotify(7), as it is (core/app/inotify.c). Events are read from the descriptor.
local inotify = {}

---@return integer? descriptor
---@return string? problem
function inotify.open() end

---@param descriptor integer
---@param path string
---@param mask integer
---@return integer? watch the same for every path to one folder
---@return string? problem
function inotify.add(descriptor, path, mask) end

---@param descriptor integer
---@param watch integer
function inotify.remove(descriptor, watch) end

return inotify
