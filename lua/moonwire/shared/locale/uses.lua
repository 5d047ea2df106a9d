--- Finds the keys that a script gives to `mw.t` in quotes.
local text = require "moonwire.text"
local tokens = require "moonwire.shared.mod.tokens"

local DEPTH = { ["("] = 1, ["{"] = 1, ["["] = 1, [")"] = -1, ["}"] = -1, ["]"] = -1 }

--- Between these, a string is a whole key and not a part of one, as in `mw.t(is_open and "open" or "shut")`.
local BEFORE_KEY, AFTER_KEY = text.word_set "( and or", text.word_set ") , or"

---@class mw.KeyUse
---@field key string
---@field at integer its offset
---@field values table<string, true>? the names of the call's values, if the source shows them all

---@param token mw.Token
---@return string?
local function read_string(token)
  local chunk = token.text:find "^[\"']" and load("return " .. token.text, "=key", "t", {})
  return chunk and chunk() or nil
end

--- Lists the tokens that are directly inside a pair of brackets, with both brackets.
---@param list mw.Token[]
---@param opening integer
---@return integer[] indexes
local function list_inside(list, opening)
  local inside, depth = {}, 0
  for index = opening, #list do
    local step = DEPTH[list[index].text] or 0
    if depth <= 1 then inside[#inside + 1] = index end
    depth = depth + step
    if depth == 0 then break end
  end
  return inside
end

--- Reads the names of a call's values.
---@param list mw.Token[]
---@param after integer the index of the "," or ")" after the key
---@return table<string, true>?
local function read_names(list, after)
  if list[after].text == ")" then return {} end
  if not list[after + 1] or list[after + 1].text ~= "{" then return nil end
  local names = {}
  for _, index in ipairs(list_inside(list, after + 1)) do
    if list[index - 1].text:find "^[{,;]$" then
      if list[index].text == "[" then return nil end
      names[list[index].text] = true
    end
  end
  return names
end

---@param list mw.Token[]
---@param opening integer the index of the call's "("
---@param found mw.KeyUse[]
local function read_call(list, opening, found)
  local keys = {}
  for _, index in ipairs(list_inside(list, opening)) do
    local token, following = list[index], list[index + 1]
    if token.text == "," or token.text == ")" then
      for _, use in ipairs(keys) do
        use.values, found[#found + 1] = read_names(list, index), use
      end
      return
    end
    local key = BEFORE_KEY[list[index - 1].text] and following and AFTER_KEY[following.text] and read_string(token)
    keys[#keys + 1] = key and { key = key, at = token.at } or nil
  end
end

---@param source string
---@return mw.KeyUse[]
return function(source)
  local list, found = tokens.split(source), {}
  for _, call in ipairs(tokens.find_calls(list, "t")) do
    local first = list[call.arguments]
    local key = read_string(first)
    if key then found[#found + 1] = { key = key, at = first.at, values = {} } end
    if first.text == "(" then read_call(list, call.arguments, found) end
  end
  return found
end
