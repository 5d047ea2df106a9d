--- Splits Lua source into tokens, and finds the calls of an `mw` function among them, for `moonwire check`.
local lpeg = require "lpeg"

local P, R, S, C, Cp = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cp

local tokens = {}

---@class mw.Token
---@field at integer its offset
---@field text string

local long_bracket = lpeg.Cmt("[" * C(P "=" ^ 0) * "[", function(subject, at, level)
  local _, last = subject:find("]" .. level .. "]", at, true)
  return (last or #subject) + 1
end)

---@param quote string
local function quoted(quote) return quote * ("\\" * P(1) + (1 - P(quote))) ^ 0 * quote end

local skipped = (S " \t\r\n\f\v" + "--" * (long_bracket + (1 - P "\n") ^ 0)) ^ 0
local word = (R("az", "AZ", "09") + "_") ^ 1
local token = Cp() * C(word + quoted '"' + quoted "'" + long_bracket + "..." + P(1))
local tokens_of = lpeg.Ct((skipped * token / function(at, found) return { at = at, text = found } end) ^ 0)

--- Whether the tokens from `index` on match these patterns, one each.
---@param list mw.Token[]
---@param index integer
---@param ... string patterns
---@return boolean
local function reads(list, index, ...)
  for offset, pattern in ipairs { ... } do
    local found = list[index + offset - 1]
    if not found or not found.text:find("^" .. pattern .. "$") then return false end
  end
  return true
end

---@param source string
---@return mw.Token[]
function tokens.split(source) return tokens_of:match(source) end

--- Finds the calls of a function of the API, also through a `local` alias of it or of the API.
---@param list mw.Token[]
---@param member string such as "deny"
---@return {first: integer, arguments: integer}[] calls the indexes of each one's first token, and of its arguments'
function tokens.find_calls(list, member)
  local is_api, is_alias, calls = { mw = true }, {}, {}
  for index, current in ipairs(list) do
    local name, before = current.text, list[index - 1] and list[index - 1].text
    local imports = reads(list, index + 1, "=", "require", ".moonwire.")
      or reads(list, index + 1, "=", "require", "%(", ".moonwire.")
    if imports then is_api[name] = true end
    local is_member = is_api[name] and reads(list, index + 1, "%.", member)
    local arguments = index + (is_member and 3 or 1)
    local is_call = (is_member or is_alias[name] and before ~= ".") and reads(list, arguments, "[(\"'[].*")
    if is_member and not is_call and reads(list, index - 3, "local", ".*", "=") then
      is_alias[list[index - 2].text] = true
    end
    if is_call and before ~= ":" then calls[#calls + 1] = { first = index, arguments = arguments } end
  end
  return calls
end

return tokens
