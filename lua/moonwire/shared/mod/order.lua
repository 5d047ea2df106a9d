--- The order in which mods load: dependencies first, and otherwise by name.
local text = require "moonwire.text"
local version = require "moonwire.shared.mod.version"

--- Raises, showing the chain, for a cycle or a dependency that is missing or has the wrong version.
---@param names string[] the mods that are wanted
---@param find fun(name: string): mw.Snapshot raises if there is no such mod
---@param present table<string, mw.Snapshot> the optional dependencies that count
---@return mw.Snapshot[] mods those and all that they depend on
local function order(names, find, present)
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

    local constraints = {}
    for needed, wanted in pairs(mod.manifest.optional) do
      constraints[needed] = present[needed] and wanted
    end
    for needed, wanted in pairs(mod.manifest.depends) do
      constraints[needed] = wanted
    end
    for _, needed in ipairs(text.sorted_keys(constraints)) do
      local have, wanted = visit(needed).manifest.version, constraints[needed]
      if not version.meets(have, wanted) then
        text.fail("%s needs %s %s, but its version is %s", table.concat(chain, " -> "), needed, wanted, have)
      end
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

--- An optional dependency only affects the order if something else loads it. So a first pass, which ignores optional
--- dependencies, finds out which mods are loaded.
---@param names string[]
---@param find fun(name: string): mw.Snapshot
---@return mw.Snapshot[]
return function(names, find)
  local present = {}
  for _, mod in ipairs(order(names, find, {})) do
    present[mod.name] = mod
  end
  return order(text.sorted_keys(present), function(name) return present[name] end, present)
end
