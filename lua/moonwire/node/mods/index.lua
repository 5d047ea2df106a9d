--- An index lists files by path, size and hash. docs/reference/formats.md gives its layout.
local errors = require "moonwire.node.base.errors"
local text = require "moonwire.text"

local MAGIC, ENTRY = "MWIX\1", "<s2I4c64"

local index = { MAX_BYTES = 4 * 1024 * 1024, MAX_FILES = 1024 }

--- The path under which a mod's index lists the index of its assets. They have their own, so that an edit of a script
--- changes only a short list.
index.ASSETS = "assets/"

---@alias mw.IndexEntries table<string, {hash: string, size: integer}> by path

---@param entries mw.IndexEntries
---@return string
function index.encode(entries)
  local parts = { MAGIC }
  for _, path in ipairs(text.sorted_keys(entries)) do
    parts[#parts + 1] = ENTRY:pack(path, entries[path].size, entries[path].hash)
  end
  return table.concat(parts)
end

--- Reads an index, which may come from anyone. Its paths are never used on the disk.
---@param name string the mod's, for errors
---@param bytes string
---@return mw.IndexEntries
function index.decode(name, bytes)
  if bytes:sub(1, #MAGIC) ~= MAGIC then text.fail("the index of %s is in an unknown format", name) end
  local entries, at = {}, #MAGIC + 1
  for _ = 1, index.MAX_FILES do
    if at > #bytes then break end
    local ok, path, size, hash, after = errors.catch(string.unpack, ENTRY, bytes, at)
    if not ok or not text.is_hash(hash) then break end
    entries[path], at = { hash = hash, size = size }, after
  end
  if index.encode(entries) ~= bytes then text.fail("the index of %s is damaged", name) end
  return entries
end

return index
