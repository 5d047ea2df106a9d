--- The names of the keys that a mod can ask about with `mw.ui.down`, and that a game reports with `mw_key`.
local text = require "moonwire.text"

local NAMED = text.word_set "up down left right space"

local keys = {}

--- Returns a key's one spelling: "W" is "w", and " " is "space". Raises if it is no key.
---@param key any
---@return string
function keys.name(key)
  if NAMED[key] then return key end
  if type(key) ~= "string" or utf8.len(key) ~= 1 or text.clean(key) ~= key then
    local shown = type(key) == "string" and ('"%s"'):format(text.clean(text.cut(key, 40))) or type(key)
    text.fail("a key is one character or one of %s, not %s", text.choices(NAMED), shown)
  end
  return key == " " and "space" or (key:gsub("[A-Z]", string.lower))
end

return keys
