--- Takes the player's paths out of an error that is about to go to the server, since a path often has the user's name.
local text = require "moonwire.text"

local HIDDEN_PATH = "(a local path)"

--- A path may have spaces, so everything from its start to the next colon, quote or line break is hidden.
local REST_OF_PATH = "[^\n:\"']*"

---@param problem string
---@param options mw.JoinOptions its folders are hidden even if they are relative
---@param max_bytes integer the result is cut to this size, since it may be longer than `problem`
---@return string
return function(problem, options, max_bytes)
  local hidden = "\n" .. problem
  for _, key in ipairs { "database", "cache", "dir", "shipped" } do
    local path = options[key]
    if path and path:find "[^/]/" then
      hidden = hidden:gsub("%f[^%s\"'(]" .. path:gsub("%p", "%%%0") .. REST_OF_PATH, HIDDEN_PATH)
    end
  end
  for _, start in ipairs { "/[^%s/]+/", "[~.]%.?[/\\]", "%a:[/\\]", "\\\\", "file://" } do
    hidden = hidden:gsub("([%s\"'(%[<=,:])" .. start .. REST_OF_PATH, "%1" .. HIDDEN_PATH)
  end
  return text.cut(hidden:sub(2), max_bytes)
end
