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

--- What a mod uses in place of the standard functions that its sandbox lacks.
local REPLACEMENTS =
  { ["os.time"] = "mw.utc", ["os.date"] = "mw.date", ["os.clock"] = "mw.realtime", ["io.open"] = "mw.asset" }

--- Finds the calls that are sure to raise when they run: of one of those functions, or of `mw.asset` for no file.
---@param snapshot mw.Snapshot
---@param source string
---@return fun(): integer, string iterator over their offsets, each with its advice
local function each_doomed_call(snapshot, source)
  return coroutine.wrap(function()
    local list, is_local = tokens.split(source), {}
    local function at(index) return list[index] and list[index].text or "" end
    for index, token in ipairs(list) do
      local name = token.text .. at(index + 1) .. at(index + 2)
      if at(index + 1) ~= "." then is_local[token.text] = true end -- the mod defines this name, or tests for it
      if REPLACEMENTS[name] and not is_local[token.text] and at(index - 1) ~= "." then
        coroutine.yield(token.at, ("a mod has no %s; use %s"):format(name, REPLACEMENTS[name]))
      end
    end
    for _, call in ipairs(tokens.find_calls(list, "asset")) do
      local is_bare = at(call.arguments) ~= "("
      local path = at(call.arguments + (is_bare and 0 or 1)):match "^[\"']([^\\]*)[\"']$"
      if path and (is_bare or at(call.arguments + 2) == ")") and not snapshot.hashes[path] then
        coroutine.yield(list[call.first].at, ('there is no file "%s"%s'):format(path, text.hint(path, snapshot.hashes)))
      end
    end
  end)
end

---@param snapshot mw.Snapshot
---@return string[] warnings each starts with its place
function lint.warnings(snapshot)
  local warnings = {}
  for _, path in ipairs(text.sorted_keys(snapshot.files)) do
    local source = manifest.is_script(path) and snapshot.files[path] or ""
    local function warn(at, advice)
      warnings[#warnings + 1] = ("%s/%s:%s: %s"):format(snapshot.name, path, text.place(source, at), advice)
    end
    for _, call in ipairs(text.sorted_keys(MUST_USE)) do
      for _, at in ipairs(source:find(call) and find_discarded(source, call) or {}) do
        warn(at, MUST_USE[call])
      end
    end
    for at, advice in each_doomed_call(snapshot, source) do
      warn(at, advice)
    end
  end
  return warnings
end

return lint
