--- The order in which mods load: dependencies first, and otherwise by name.
local text = require "moonwire.text"
local version = require "moonwire.shared.mod.version"

---@param who string
---@param needed mw.Snapshot
---@param wanted string
local function require_version(who, needed, wanted)
  local have = needed.manifest.version
  if version.meets(have, wanted) then return end
  text.fail("%s needs %s %s, but its version is %s", who, needed.name, wanted, have)
end

--- Raises, showing the chain, for a cycle or a dependency that is missing or has the wrong version.
---@param names string[] the mods that are wanted
---@param find fun(name: string): mw.Snapshot raises if there is no such mod
---@param needs_of fun(mod: mw.Snapshot): table<string, string> what must load before it, with the versions it accepts
---@return mw.Snapshot[] mods those and all that they need
local function order(names, find, needs_of)
  local ordered, done, chain = {}, {}, {}

  ---@param name string
  ---@return mw.Snapshot
  local function visit(name)
    if done[name] then return done[name] end
    chain[#chain + 1] = name
    if done[name] == false then text.fail("mods depend on each other in a circle: %s", table.concat(chain, " -> ")) end
    done[name] = false
    local found, mod = pcall(find, name)
    if not found then
      text.fail("%s%s", mod, #chain > 1 and " (needed by " .. table.concat(chain, " -> ") .. ")" or "")
    end

    local constraints = needs_of(mod)
    for _, needed in ipairs(text.sorted_keys(constraints)) do
      require_version(table.concat(chain, " -> "), visit(needed), constraints[needed])
    end
    chain[#chain] = nil
    done[name], ordered[#ordered + 1] = mod, mod
    return mod
  end

  local sorted = { table.unpack(names) }
  table.sort(sorted)
  for _, name in ipairs(sorted) do
    visit(name)
  end
  return ordered
end

--- Whether one mod must load after another, directly or through others.
---@param needs table<string, table<string, string>> by mod
---@param name string
---@param other string
---@param seen table<string, true>
---@return boolean
local function waits_for(needs, name, other, seen)
  if name == other then return true end
  seen[name] = true
  for needed in pairs(needs[name]) do
    if not seen[needed] and waits_for(needs, needed, other, seen) then return true end
  end
  return false
end

--- Lists what must load before each mod: its dependencies, and the optional ones that are present, except any that
--- would close a cycle. The mods are taken from the last name to the first, so of two that each want the other, the
--- first by name loads first.
---@param present table<string, mw.Snapshot>
---@return table<string, table<string, string>> by mod
local function list_needs(present)
  local needs, names = {}, text.sorted_keys(present)
  for name, mod in pairs(present) do
    needs[name] = {}
    for needed, wanted in pairs(mod.manifest.depends) do
      needs[name][needed] = wanted
    end
  end
  for index = #names, 1, -1 do
    local name, optional = names[index], present[names[index]].manifest.optional
    for _, other in ipairs(text.sorted_keys(optional)) do
      if present[other] and not needs[name][other] then
        require_version(name, present[other], optional[other])
        needs[name][other] = not waits_for(needs, other, name, {}) and optional[other] or nil
      end
    end
  end
  return needs
end

--- An optional dependency only affects the order if something else loads it. So a first pass, which ignores optional
--- dependencies, finds out which mods are loaded.
---@param names string[]
---@param find fun(name: string): mw.Snapshot
---@return mw.Snapshot[] ordered
---@return table<string, mw.Snapshot> present the same, by name
return function(names, find)
  local present = {}
  for _, mod in ipairs(order(names, find, function(mod) return mod.manifest.depends end)) do
    present[mod.name] = mod
  end
  local needs = list_needs(present)
  local function find_present(name) return present[name] end
  return order(text.sorted_keys(present), find_present, function(mod) return needs[mod.name] end), present
end
