--- Reads a backup, which it first verifies.
local core = require "moonwire.core"
local json = require "moonwire.program.base.json"
local manifest = require "moonwire.shared.mod.manifest"
local text = require "moonwire.text"

---@class mw.BackupContents the file "backup.json"
---@field format integer
---@field mods {name: string, hash: string}[]
---@field names_mods boolean its config lists the mods to load

---@class mw.Archive
---@field node mw.CoreNode
---@field paths string[] of its files
---@field contents mw.BackupContents? nil for a backup of only the world
local Archive = { FORMAT = 1 }
Archive.__index = Archive

--- Passes a file to `take`, part by part.
---@param path string
---@param take fun(part: string)
function Archive:read_parts(path, take)
  local start = 0
  repeat
    local part = self.node:call("backup_file", "read", path, start) or ""
    take(part)
    start = start + #part
  until part == ""
end

---@param path string
---@return string
function Archive:read(path)
  local parts = {}
  self:read_parts(path, function(part) parts[#parts + 1] = part end)
  return table.concat(parts)
end

--- Whether a path stays inside the folder that it is written to, on any system.
---@param path any
---@return boolean
local function is_contained(path)
  return type(path) == "string" and not ("/" .. path .. "/"):find "/%.*/" and not path:find "[\\\0]"
end

---@param self mw.Archive
---@return boolean
local function is_well_formed(self)
  local has = {}
  for _, path in ipairs(self.paths) do
    if not is_contained(path) then return false end
    has[path] = true
  end
  for _, mod in ipairs(type(self.contents.mods) == "table" and self.contents.mods or { false }) do
    local has_name = type(mod) == "table" and manifest.is_mod_name(mod.name)
    if not (mod and has_name and has[("mods/%s/mod.lua"):format(mod.name)]) then return false end
  end
  return has["server.key"] and has["server.lua"]
end

--- Raises unless the file is a sound backup.
---@param path string
---@return mw.Archive
function Archive.open(path)
  local self = setmetatable({ node = core.node() }, Archive)
  self.paths = self.node:call("backup_file", "verify", path)
  if not self.paths[1] then return self end
  local contents = json.decode(self:read "backup.json") ---@type any
  if type(contents) ~= "table" then contents = {} end
  self.contents = contents
  if math.type(self.contents.format) == "integer" and self.contents.format > Archive.FORMAT then
    local problem = "cannot use the backup %s: it has format %d, from a newer Moonwire; this one reads format %d"
    text.fail(problem, path, self.contents.format, Archive.FORMAT)
  end
  if not is_well_formed(self) then text.fail("cannot use the backup %s: its list of files is damaged", path) end
  return self
end

function Archive:close() self.node:close() end

return Archive
