--- The order in which mods load: dependencies first, and otherwise by name.
local text = require "moonwire.text"
local version = require "moonwire.mod.version"

--- Raises, showing the chain, for a cycle or a dependency that is missing or has the wrong version.
---@param names string[] the mods that are wanted
---@param find fun(name: string): mw.Snapshot raises if there is no such mod
---@return mw.Snapshot[] mods those and all that they depend on
return function(names, find)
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

    for _, needed in ipairs(text.sorted_keys(mod.manifest.depends)) do
      local have, wanted = visit(needed).manifest.version, mod.manifest.depends[needed]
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
