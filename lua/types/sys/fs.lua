---@meta moonwire.sys.fs
--- Files and folders. Only the trusted VM has it.
local fs = {}

---@param path string
---@return table<string, "file"|"folder"|"other">? entries
---@return string? problem
---@return "absent"|"forbidden"|"other"? cause
function fs.list(path) end

---@param path string
---@return boolean? ok
---@return string? problem
function fs.mkdir(path) end

--- Nothing, if there is no such file.
---@param path string
---@return integer? bytes
---@return number? modified in seconds since 1970
function fs.stat(path) end

--- Returns bytes that stay the same only for as long as the file does.
---@param path string
---@return string? stamp nil if there is no such file, or if it changed too lately to tell
function fs.stamp(path) end

--- Makes now the time at which a file was modified.
---@param path string
---@return boolean? ok
function fs.touch(path) end

---@param path string
---@param size integer
---@return boolean? ok
function fs.truncate(path, size) end

--- Waits until a file, or a folder's list of names, is on the disk.
---@param path string
---@return boolean? ok
---@return string? problem
function fs.sync(path) end

---@param path string
---@return integer? bytes on the disk that holds it
function fs.free_bytes(path) end

return fs
