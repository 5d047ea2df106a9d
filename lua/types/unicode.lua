---@meta moonwire.unicode
--- What Unicode says of a character or a language (core/script/unicode.c).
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

--- CLDR's rules with their samples, as in "one: i = 1 and v = 0 @integer 1;other:  @integer 0, 2~16;".
---@param language string such as "pt_PT"; no parent is tried
---@return string?
function unicode.plural_rules(language) end

---@param language string such as "de_CH"
---@return string? separator nil if it is that of the language's parent
function unicode.decimal_separator(language) end

return unicode
