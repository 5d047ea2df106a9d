--- `--watch`: reloads a mod soon after its files are saved, and never while one is half written.
local inotify = require "moonwire.inotify"
local loop = require "moonwire.program.base.loop"
local read_ahead = require "moonwire.program.cli.server.read_ahead"
local text = require "moonwire.text"
local uv = require "luv"

--- One save in an editor causes several events, and a checkout many. A reload waits until there have been none for this
--- long.
local QUIET_MS = 80
local REMIND_MS, MAX_LINKS = 5000, 40

--- From <sys/inotify.h>.
local MODIFY, ATTRIB, CLOSE_WRITE = 0x2, 0x4, 0x8
local MOVED_FROM, MOVED_TO, CREATE, DELETE, OVERFLOW, MASK_ADD = 0x40, 0x80, 0x100, 0x200, 0x4000, 0x20000000

local NAMING = MOVED_FROM | MOVED_TO | CREATE | DELETE
local WRITING = NAMING | MODIFY | ATTRIB | CLOSE_WRITE

---@class mw.Watcher
---@field descriptor integer
---@field names table<integer, table<string, true>> by watch: the entries of that folder that matter; "" is for all
---@field states table<string, "created"|"writing"> by watch and name

--- Follows a path as the kernel would, and calls `visit` for each entry on the way, links and their targets included.
---@param path string
---@param visit fun(folder: string, name: string)
---@return string? folder that holds what the path leads to; nil if that is missing
---@return string? name
local function follow(path, visit)
  local folder, rest, links = "", (path:find "^/" and "" or uv.cwd() .. "/") .. path, 0
  while links < MAX_LINKS do
    local name, after = rest:match "^/*([^/]+)(.*)$"
    if not name then return folder:match "^(.*)/([^/]+)$" end
    local entry = folder .. "/" .. name
    if name == "." or name == ".." then
      folder, rest = name == ".." and folder:match "^(.*)/" or folder, after
    else
      visit(folder, name)
      if not uv.fs_lstat(entry) then return nil end
      local target = uv.fs_readlink(entry)
      folder, rest = not target and entry or target:find "^/" and "" or folder, (target or "") .. after
      links = links + (target and 1 or 0)
    end
  end
end

--- Watches these folders and files, and every folder and link that leads to them, since any may be replaced.
---@param self mw.Watcher
---@param folders string[]
---@param files string[]
---@param warn fun(message: string)
---@return boolean is_new some folder was not watched before
---@return string? unfinished a file that is still being written
local function rewatch(self, folders, files, warn)
  local before, is_new, unfinished = self.names, false, nil
  self.names = {}
  local function add(folder, name, mask)
    local watch, problem = inotify.add(self.descriptor, folder .. "/", mask | MASK_ADD)
    if not watch then return mask == WRITING and warn(("cannot watch %s: %s"):format(folder, problem)) end
    self.names[watch], is_new = self.names[watch] or {}, is_new or not before[watch]
    self.names[watch][name] = true
    return watch
  end
  local function on_the_way(folder, name) add(folder, name, NAMING) end
  for _, path in ipairs(folders) do
    local folder, name = follow(path, on_the_way)
    if folder then add(folder .. "/" .. name, "", WRITING) end
  end
  for _, path in ipairs(files) do
    local folder, name = follow(path, on_the_way)
    local watch = folder and add(folder, name, WRITING)
    local state = watch and self.states[watch .. "/" .. name]
    if state == "writing" or (state == "created" and (uv.fs_stat(path) or {}).size == 0) then unfinished = path end
  end
  for watch in pairs(before) do
    if not self.names[watch] then inotify.remove(self.descriptor, watch) end
  end
  return is_new, unfinished
end

--- Tracks which files are being written: from when one is created or modified until its writer closes it. A new link is
--- created but never closed, so `rewatch` counts a created file as unfinished only while it is empty.
---@param self mw.Watcher
---@param watch integer
---@param mask integer
---@param name string
---@return boolean matters
local function record_event(self, watch, mask, name)
  local names = self.names[watch] or {}
  local matters = names[""] or names[name]
  if matters and mask & ATTRIB == 0 then
    self.states[watch .. "/" .. name] = mask & MODIFY ~= 0 and "writing" or mask & CREATE ~= 0 and "created" or nil
  end
  if mask & OVERFLOW ~= 0 then self.states = {} end
  return matters or mask & OVERFLOW ~= 0
end

---@param node mw.CoreNode
---@param warn fun(message: string)
return function(node, warn)
  local descriptor, problem = inotify.open()
  local self = { descriptor = descriptor or text.fail("cannot watch the mods: %s", problem), names = {}, states = {} }
  local timer, events, waiting_for = uv.new_timer(), uv.new_pipe(), nil
  local on_quiet
  local is_current = false -- nothing has been edited since the assets began to be read

  local function reload_unless_edited()
    if is_current and not loop.is_stopping() then node:call "edited" end
    is_current = false
  end

  local function refresh_watches()
    local folders, files = node:call "watched_paths"
    return rewatch(self, folders, files, warn)
  end

  on_quiet = loop.guard(function()
    local is_new, unfinished = refresh_watches()
    if is_new then return timer:start(QUIET_MS, 0, on_quiet) end -- writes in there may have gone unseen
    if not unfinished then
      waiting_for, is_current = nil, true
      return read_ahead(node, {}, reload_unless_edited)
    end
    if waiting_for == unfinished then return end
    timer:start(REMIND_MS, 0, function()
      waiting_for = unfinished
      warn(("%s is still open for writing; nothing is reloaded until it is closed"):format(unfinished))
    end)
  end)

  loop.at_reset(function()
    timer:close()
    events:close()
  end)
  events:open(self.descriptor)
  events:read_start(loop.guard(function(_, data)
    local at = 1
    while data and at <= #data do
      local watch, mask, _, name, after = ("=i4I4I4s4"):unpack(data, at)
      if record_event(self, watch, mask, name:match "^[^\0]*") then
        is_current = false
        timer:start(QUIET_MS, 0, on_quiet)
      end
      at = after
    end
  end))
  refresh_watches()
end
