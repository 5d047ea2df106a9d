---@meta moonwire.unicode
--- What Unicode says of a character (core/script/unicode.c).
local unicode = {}

---@param point integer
---@return "plain"|"mark"|"unfit"
function unicode.kind(point) end

--- The form that all characters which look like this one share. It may be several characters, or none.
---@param point integer
---@param folded boolean ignores case too
---@return string
function unicode.likeness(point, folded) end

---@param point integer
---@return integer cells of a terminal
function unicode.width(point) end

return unicode
