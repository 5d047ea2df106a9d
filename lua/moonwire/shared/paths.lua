--- Paths of files. Moonwire writes them with "/" on every system, so one from outside is cleaned where it comes in.
local paths = { is_windows = package.config:sub(1, 1) == "\\" }

--- Replaces Windows's separators. Elsewhere a backslash is a character like any other.
---@param path string
---@return string
function paths.clean(path) return paths.is_windows and path:gsub("\\", "/") or path end

---@param path string a clean one
---@return boolean
function paths.is_absolute(path) return (path:find "^/" or paths.is_windows and path:find "^%a:/") and true or false end

return paths
