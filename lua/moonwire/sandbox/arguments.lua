--- Checks the arguments that a mod passes, so that the API raises for an extra or misspelt one and does not ignore it.
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"

local arguments = {}

---@param name string
---@param most integer
---@param ... any
local function refuse_extra(name, most, ...)
  for index = most + 1, select("#", ...) do
    local extra = select(index, ...)
    if extra ~= nil then
      local count = name:find ":" and most - 1 or most -- a method's caller does not count `self`
      local takes = count == 0 and "no argument" or ("at most %d argument%s"):format(count, count == 1 and "" or "s")
      text.fail("%s takes %s, and would ignore the %s after that", name, takes, plain.type(extra))
    end
  end
end

--- Wraps a function so that it raises when it is given more arguments than it has parameters.
---@param name string such as "mw.on" or "Type:get"
---@param fn function
---@return function
function arguments.strict(name, fn)
  local info = debug.getinfo(fn, "u")
  local most = info.nparams
  if info.isvararg then return fn end
  return function(...)
    if select("#", ...) > most then refuse_extra(name, most, ...) end
    return fn(...)
  end
end

--- Makes every function in a table strict, and those in the plain tables inside it.
---@param functions table
---@param prefix string such as "mw."
function arguments.make_strict(functions, prefix)
  for name, value in pairs(functions) do
    if type(value) == "function" then functions[name] = arguments.strict(prefix .. name, value) end
    if type(value) == "table" and not getmetatable(value) then arguments.make_strict(value, prefix .. name .. ".") end
  end
end

--- Raises unless a mod's argument has the right type.
---@param value any
---@param expected string a Lua type, "entity" or "player"
---@param what string such as "mw.on's listener"
function arguments.expect(value, expected, what)
  local kind = plain.type(value)
  if kind == expected then return end
  local advice = kind == "phrase" and expected == "string" and "; mw.translate gives one" or ""
  text.fail("%s must be %s %s, not %s%s", what, expected:find "^[aeiou]" and "an" or "a", expected, kind, advice)
end

--- Raises unless the value is a table whose keys are all known.
---@param given any
---@param what string
---@param known table<string, true>
function arguments.check_keys(given, what, known)
  if type(given) ~= "table" then text.fail("%s must be a table, not %s", what, plain.type(given)) end
  for key in pairs(given) do
    if not known[key] then text.fail('%s has no "%s"%s', what, key, text.instead(key, known)) end
  end
end

--- Raises unless the value is a table with exactly the keys 1 to n. `ipairs` would silently skip a part of any other.
---@param given any
---@param what string
---@return table list one that can be read raw
function arguments.check_list(given, what)
  if type(given) ~= "table" then text.fail("%s must be a list, not %s", what, plain.type(given)) end
  local list, count = plain.thaw(given), 0
  for _ in next, list do
    count = count + 1
    if rawget(list, count) == nil then text.fail("%s must be a list, but it has no item %d", what, count) end
  end
  return list
end

return arguments
