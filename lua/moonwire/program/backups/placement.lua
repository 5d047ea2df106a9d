--- Replaces several files and folders together, and keeps the old ones. The new ones are written under temporary names.
--- Then all are renamed, and if one cannot be, the others are renamed back.
local core = require "moonwire.core"
local files = require "moonwire.program.base.files"
local text = require "moonwire.text"
local uv = require "luv"

---@param path string
---@return string
local function folder_of(path) return path:match "^(.+)/[^/]*$" or path:match "^/" or "." end

---@class mw.Placement
---@field moves [string, string][]
---@field staged string[] the temporary files and folders
---@field kept table<string, string> by folder: where what is replaced in it goes
---@field stamp string
local Placement = { folder_of = folder_of }
Placement.__index = Placement

---@param path string
local function remove_all(path)
  for _, name in ipairs((uv.fs_lstat(path) or {}).type == "directory" and files.list(path) or {}) do
    remove_all(path .. "/" .. name)
  end
  if not uv.fs_unlink(path) then uv.fs_rmdir(path) end
end

function Placement:__close()
  for _, path in ipairs(self.staged) do
    remove_all(path)
  end
end

---@return mw.Placement
function Placement.new()
  return setmetatable({ moves = {}, staged = {}, kept = {}, stamp = os.date "!%Y-%m-%d-%H%M%S" }, Placement)
end

--- Under sudo, the files must still belong to the user who owns their folder.
---@param path string
---@param like string
function Placement.give_owner(path, like)
  local facts = uv.fs_stat(like)
  if facts then uv.fs_chown(path, facts.uid, facts.gid) end
end

--- Arranges for a file or folder to be moved aside, if it exists.
---@param path string
---@param prefix string? "." hides the folder that it goes to, so that it is not taken for a mod
function Placement:keep(path, prefix)
  if not uv.fs_lstat(path) then return end
  local folder, number = folder_of(path), 1
  while not self.kept[folder] do
    local aside = ("%s/%sbefore-restore-%s%s"):format(
      folder,
      prefix or "",
      self.stamp,
      number > 1 and "-" .. number or ""
    )
    self.kept[folder], number = not uv.fs_lstat(aside) and aside or nil, number + 1
  end
  table.insert(self.moves, { path, self.kept[folder] .. "/" .. path:match "[^/]*$" })
end

--- Returns the temporary name under which to write what will take a path's place.
---@param path string
---@return string
function Placement:stage(path)
  local temporary = ("%s/.restoring-%s"):format(folder_of(path), path:match "[^/]*$")
  remove_all(temporary)
  table.insert(self.staged, temporary)
  table.insert(self.moves, { temporary, path })
  return temporary
end

function Placement:commit()
  for folder, aside in pairs(self.kept) do
    files.make_folder(aside)
    Placement.give_owner(aside, folder)
  end
  for index, move in ipairs(self.moves) do
    local ok, problem = uv.fs_rename(move[1], move[2])
    for earlier = ok and 0 or index - 1, 1, -1 do
      uv.fs_rename(self.moves[earlier][2], self.moves[earlier][1])
    end
    if not ok then text.fail("cannot move a file, so nothing was changed: %s", problem) end
  end
  for _, move in ipairs(self.moves) do
    core.sync(folder_of(move[2]))
  end
end

return Placement
