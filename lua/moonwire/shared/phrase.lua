--- A *phrase* is a text that is not in any language yet: a key of a mod's locale files, with the values for its
--- placeholders. locale/render.lua turns it into a string for each reader.
---
--- It is plain data, so it can be copied between VMs, stored and sent. It has one of two forms:
---
---     { [0] = true, "$phrase", mod, key, name = value, ... }
---     { [0] = true, "$phrase", "", part, part, ... }    the concatenation of strings, numbers and other phrases
---
--- Items 0 and 1 together mark it, and the core knows them too (core/script/phrase.h). The word alone would not do: a
--- player could type it into the first place of a mod's list of strings, and that list would become a phrase.

---@alias mw.Phrase table
---@alias mw.Text string|mw.Phrase

local MARK = "$phrase"

local phrase = {
  --- Moonwire's own messages belong to this name, which no mod can have.
  BUILT_IN = "moonwire",
  MAX_DEPTH = 8,
  MAX_KEY_BYTES = 200,
  MAX_TEXT_BYTES = 2000,
  PLACEHOLDER = "{([%a_][%w_]*)}",
}

---@param value any
---@return boolean
function phrase.is(value) return type(value) == "table" and rawget(value, 1) == MARK and rawget(value, 0) == true end

---@param mod string
---@param key string
---@param values table<string, mw.Text|number>? this table becomes the phrase
---@return mw.Phrase
function phrase.new(mod, key, values)
  local made = values or {}
  made[0], made[1], made[2], made[3] = true, MARK, mod, key
  return made
end

--- Makes a phrase of one of Moonwire's own messages, which locale/messages/en.lua lists.
---@param key string
---@param values table<string, mw.Text|number>?
---@return mw.Phrase
function phrase.built_in(key, values) return phrase.new(phrase.BUILT_IN, key, values) end

--- Concatenates texts. The parts of an earlier concatenation are taken over, so that a long one does not nest.
---@param ... mw.Text|number
---@return mw.Phrase
function phrase.concat(...)
  local joined = { [0] = true, MARK, "" } ---@type any[]
  for _, part in ipairs { ... } do
    if phrase.is(part) and part[2] == "" then
      table.move(part --[[@as table]], 3, rawlen(part --[[@as table]]), #joined + 1, joined)
    else
      joined[#joined + 1] = part
    end
  end
  return joined
end

return phrase
