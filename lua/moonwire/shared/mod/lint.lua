--- Finds mistakes in a mod's Lua source that running it would not show. `moonwire check` reports them.
local lpeg = require "lpeg"
local manifest = require "moonwire.shared.mod.manifest"
local text = require "moonwire.text"

local P, R, S, C, Cp = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cp

local lint = {}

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

local BEFORE_VALUE = text.word_set "return and or not if elseif while until in = , ( { [ + - * / % ^ # & ~ | < > ."

--- Whether the tokens from `index` on match these patterns, one each.
---@param tokens mw.Token[]
---@param index integer
---@param ... string patterns
---@return boolean
local function reads(tokens, index, ...)
  for offset, pattern in ipairs { ... } do
    local found = tokens[index + offset - 1]
    if not found or not found.text:find("^" .. pattern .. "$") then return false end
  end
  return true
end

--- The calls that refuse nothing if their result is discarded, and the advice for each.
local MUST_USE = {
  deny = "mw.deny refuses nothing unless its result is returned; write return mw.deny(...)",
  propose = "mw.propose stops nothing unless its result is used; if it returns a denial, return that",
}

--- Finds the calls of one of those whose result is discarded, also through a `local` alias, and returns their offsets.
---@param source string
---@param call string
---@return integer[]
local function find_discarded(source, call)
  local tokens, found = tokens_of:match(source), {}
  local is_api, is_alias = { mw = true }, {}
  for index, current in ipairs(tokens) do
    local name, before = current.text, tokens[index - 1] and tokens[index - 1].text
    local imports = reads(tokens, index + 1, "=", "require", ".moonwire.")
      or reads(tokens, index + 1, "=", "require", "%(", ".moonwire.")
    if imports then is_api[name] = true end
    local is_member = is_api[name] and reads(tokens, index + 1, "%.", call)
    local is_call = (is_member or is_alias[name]) and reads(tokens, index + (is_member and 3 or 1), "[(\"'[].*")
    if is_member and not is_call and reads(tokens, index - 3, "local", ".*", "=") then
      is_alias[tokens[index - 2].text] = true
    end
    if is_call and not BEFORE_VALUE[before] and before ~= ":" then found[#found + 1] = current.at end
  end
  return found
end

---@param snapshot mw.Snapshot
---@return string[] warnings each starts with its place
function lint.warnings(snapshot)
  local warnings = {}
  for _, path in ipairs(text.sorted_keys(snapshot.files)) do
    local source = manifest.is_script(path) and snapshot.files[path] or ""
    for _, call in ipairs(text.sorted_keys(MUST_USE)) do
      for _, at in ipairs(source:find(call) and find_discarded(source, call) or {}) do
        local before = source:sub(1, at - 1)
        local line, column = select(2, before:gsub("\n", "")) + 1, at - (before:match "^.*()\n" or 0)
        warnings[#warnings + 1] = ("%s/%s:%d:%d: %s"):format(snapshot.name, path, line, column, MUST_USE[call])
      end
    end
  end
  return warnings
end

return lint
