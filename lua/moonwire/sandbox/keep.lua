--- `mw.keep`: tables that a mod carries from one generation to the next.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"

local keep = {}

---@alias mw.KnownKeys table<any, mw.KnownKeys|boolean> the keys that `initial` tables have had so far, at each level

--- Every table that any generation has kept, even if this one does not ask for it, so that a rollback still finds it.
local kept = {} ---@type table<string, table>
local known_keys = {} ---@type table<string, mw.KnownKeys>

local dropped_functions = {} ---@type table<string, string> by kept table: the place of a function that it held

--- Copies into a kept table the keys that are new in `initial`. If an earlier `initial` had a key and the kept table
--- lacks it, the mod removed it, so it stays out. The items of a list are never copied.
---@param current table?
---@param initial table
---@param known mw.KnownKeys
---@param visited table<table, true>
local function add_new_keys(current, initial, known, visited)
  visited[initial] = true
  local length = rawlen(initial)
  for key, value in next, initial do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      if current and not known[key] and rawget(current, key) == nil then rawset(current, key, value) end
      known[key] = known[key] or true
      if type(value) == "table" and not visited[value] then
        known[key] = known[key] ~= true and known[key] or {}
        local inner = current and rawget(current, key)
        add_new_keys(type(inner) == "table" and inner or nil, plain.thaw(value), known[key] --[[@as table]], visited)
      end
    end
  end
end

function mod.mw.keep(name, initial)
  mod.expect(name, "string", "mw.keep's name")
  if initial ~= nil then mod.expect(initial, "table", "mw.keep's initial value") end
  if dropped_functions[name] and not mod.started and not mod.is_rollback then
    local advice = "Take it out with ctl eval, or keep the table under a new name to start afresh"
    text.fail(
      "a kept table cannot be carried over: %s is a function, and not plain data. %s",
      dropped_functions[name],
      advice
    )
  end
  kept[name] = kept[name] or initial or {}
  if initial and next(initial) ~= nil then
    known_keys[name] = known_keys[name] or {}
    add_new_keys(kept[name], initial, known_keys[name], {})
  end
  return kept[name]
end

--- Warns of kept tables that lost their functions. If no script asks for such a table while loading, the reload
--- succeeds, because not asking is how an author gets rid of it.
---@param warnings string[]
function keep.warn(warnings)
  for _, name in ipairs(text.sorted_keys(dropped_functions)) do
    local warning =
      "the kept table %s was carried over without its functions, such as %s: code ends with its generation"
    warnings[#warnings + 1] = warning:format(name, dropped_functions[name])
  end
end

---@param key any
---@return string
local function show_key(key)
  if type(key) ~= "string" then return ("[%s]"):format(type(key) == "number" and key or plain.type(key)) end
  return (key:find "^[%a_][%w_]*$" and ".%s" or '["%s"]'):format(text.cut(key, 40))
end

--- Removes every function from a kept table, since code cannot move to a new generation.
---@param name string
---@param root table
---@return string? path of the first one, such as "state.on_end"
local function remove_functions(name, root)
  local places, queue, first = { [root] = name }, { root }, nil
  for _, current in ipairs(queue) do
    for key, value in next, current do
      local is_code = type(key) == "function" or type(value) == "function"
      for _, part in ipairs { key, value } do
        if type(part) == "table" and not places[part] then
          places[part], queue[#queue + 1] = text.cut(places[current] .. show_key(key), 200), part
        end
      end
      if is_code then
        current[key], first = nil, first or places[current] .. show_key(key)
      end
    end
  end
  return first
end

mod.carry("tables", function() return { kept, known_keys } end, function(carried, has_functions)
  kept, known_keys = carried[1], carried[2]
  for _, name in ipairs(has_functions and text.sorted_keys(kept) or {}) do
    dropped_functions[name] = remove_functions(name, kept[name])
  end
end)

--- Lists what the kept tables hold, for a spec that sets them up again. An item that is not plain data is left out.
---@param most integer of each table
---@return string[] items each an encoded name, key and value
function mod.entries.kept_items(most)
  local items = {}
  for _, name in ipairs(text.sorted_keys(kept)) do
    local last = #items + most
    for key, value in next, kept[name] do
      local is_plain, item = pcall(plain.encode, "an item", name, key, value)
      if is_plain then items[#items + 1] = item end
      if #items == last then break end
    end
  end
  return items
end

function mod.mw.copy(value) return (plain.decode(plain.encode("mw.copy's argument", value))) end

return keep
