--- Finds mistakes in a mod's Lua source that running it would not show. `moonwire check` reports them.
local manifest = require "moonwire.shared.mod.manifest"
local text = require "moonwire.text"
local tokens = require "moonwire.shared.mod.tokens"

local lint = {}

local BEFORE_VALUE = text.word_set "return and or not if elseif while until in = , ( { [ + - * / % ^ # & ~ | < > ."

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
  local list, found = tokens.split(source), {}
  for _, place in ipairs(tokens.find_calls(list, call)) do
    local before = list[place.first - 1]
    if not (before and BEFORE_VALUE[before.text]) then found[#found + 1] = list[place.first].at end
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
        warnings[#warnings + 1] = ("%s/%s:%s: %s"):format(snapshot.name, path, tokens.place(source, at), MUST_USE[call])
      end
    end
  end
  return warnings
end

return lint
