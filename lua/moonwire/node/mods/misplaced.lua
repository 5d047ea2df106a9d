--- Explains the files and folders that were meant as a mod, or as a part of one, but that a server would pass over.
local fs = require "moonwire.sys.fs"
local manifest = require "moonwire.shared.mod.manifest"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

local NEEDS_MANIFEST = 'it also needs a mod.lua, which can be: return { version = "1.0.0" }'

local misplaced = {}

---@class mw.Misplaced
---@field path string within the folder that was looked at
---@field advice string

--- Whether a folder with these entries is taken for a mod.
---@param entries table<string, string>?
---@return boolean
function misplaced.is_mod(entries)
  return entries ~= nil and (entries["mod.lua"] or entries["server.lua"] or entries["schema.mw"]) ~= nil
end

--- Lists the mods that are directly inside a folder which is no mod itself.
---@param root string
---@param entries table<string, string>
---@return string[]
local function list_nested(root, entries)
  local nested = {}
  for _, name in ipairs(text.sorted_keys(entries)) do
    nested[#nested + 1] = not name:find "^%." and misplaced.is_mod((fs.list(root .. "/" .. name))) and name or nil
  end
  return nested
end

--- Looks at a folder that lies where a mod would.
---@param root string
---@return mw.Misplaced[]
function misplaced.find(root)
  local entries, found = fs.list(root) or {}, {}
  local is_mod = misplaced.is_mod(entries)
  local has_script = entries["server.lua"] or entries.server or entries["client.lua"] or entries.client
  for _, name in ipairs(text.sorted_keys(entries)) do
    local is_main = name == "init.lua" or name == "main.lua"
    local is_stray = name:find "^[^.#].*%.lua$" and not snapshot.PARTS[name] and not text.nearest(name, snapshot.PARTS)
    if is_main or is_mod and not has_script and is_stray then
      local advice = "this file never runs: a mod starts at server.lua or client.lua"
      found[#found + 1] =
        { path = name, advice = entries["mod.lua"] and advice or advice .. ", and " .. NEEDS_MANIFEST }
    end
  end
  for _, name in ipairs(not is_mod and list_nested(root, entries) or {}) do
    local advice = 'this mod is one folder too deep, so no server finds it; move "%s" up beside "%s"'
    local outer = root:match "[^/]*$"
    if name == outer then
      advice = 'this mod is one folder too deep, so no server finds it; move its files up into "%s"'
    end
    found[#found + 1] = { path = name .. "/mod.lua", advice = advice:format(name, outer) }
  end
  if
    not is_mod
    and not found[1]
    and (entries["client.lua"] or entries.server == "folder" or entries.client == "folder")
  then
    found[1] = { path = "mod.lua", advice = "no server finds this folder, since " .. NEEDS_MANIFEST:gsub("also ", "") }
  end
  return found
end

--- Looks at the scripts of a mod. `require` reads a dot as a slash, so it cannot name a path that has one.
---@param paths string[]
---@return mw.Misplaced[]
function misplaced.find_unreachable(paths)
  local found = {}
  for _, path in ipairs(paths) do
    local dotted = manifest.is_script(path) and path:sub(1, -5):match "[^/]*%.[^/]*"
    if dotted then
      local advice = 'require cannot reach this file, since it reads the dot in "%s" as a slash; rename that to "%s"'
      found[#found + 1] = { path = path, advice = advice:format(dotted, (dotted:gsub("%.", "_"))) }
    end
  end
  return found
end

--- Lists the folders in a folder of mods.
---@param dir string
---@return string[]
function misplaced.list_folders(dir)
  local names, entries = {}, fs.list(dir) or {}
  for _, name in ipairs(text.sorted_keys(entries)) do
    names[#names + 1] = entries[name] == "folder" and not name:find "^%." and not name:find "%.bak$" and name or nil
  end
  return names
end

return misplaced
