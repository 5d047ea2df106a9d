--- `--watch` on Windows: reloads a mod soon after its files are saved, and never while one is half written. It looks at
--- the files in turn, because a folder that Windows is asked to watch keeps those above it from being renamed.
local core = require "moonwire.core"
local loop = require "moonwire.program.base.loop"
local read_ahead = require "moonwire.program.cli.server.read_ahead"
local uv = require "luv"

--- So a round of 1,000 files takes a second, and holds up no tick.
local STEP_MS, PATHS_PER_STEP = 50, 50
local REMIND_MS = 5000

---@class mw.FilePoller
---@field node mw.CoreNode
---@field warn fun(message: string)
---@field paths string[]
---@field next integer the index of the path to look at
---@field seen table<string, string> by path: what it was like
---@field changed table<string, true> the paths that have changed since the last reload
---@field changed_at_ms integer? when the last of them did; nil once the operator has been told of an unfinished one
---@field is_quiet boolean nothing has changed in this round

---@param path string
---@return string
local function describe(path)
  local stat = uv.fs_stat(path)
  return stat and ("%s %s %s %s"):format(stat.ino, stat.size, stat.mtime.sec, stat.mtime.nsec) or ""
end

---@param self mw.FilePoller
local function list_paths(self)
  local folders, files = self.node:call "watched_paths"
  self.paths = table.move(files, 1, #files, #folders + 1, folders)
end

--- Reloads once a whole round has found no change, unless an editor still has a changed file open.
---@param self mw.FilePoller
local function end_round(self)
  local was_quiet = self.is_quiet
  self.next, self.is_quiet = 1, true
  if not was_quiet then return list_paths(self) end
  if not next(self.changed) then return end
  for path in pairs(self.changed) do
    if core.has_writer(path) then
      if not self.changed_at_ms or uv.now() < self.changed_at_ms + REMIND_MS then return end
      self.changed_at_ms = nil
      return self.warn(("%s is still open for writing; nothing is reloaded until it is closed"):format(path))
    end
  end
  self.changed = {}
  read_ahead(self.node, {}, function()
    if not next(self.changed) and not loop.is_stopping() then self.node:call "edited" end
  end)
end

---@param self mw.FilePoller
local function step(self)
  for index = self.next, math.min(self.next + PATHS_PER_STEP - 1, #self.paths) do
    local path = self.paths[index]
    local now = describe(path)
    if now ~= self.seen[path] then
      self.seen[path], self.changed[path], self.changed_at_ms, self.is_quiet = now, true, uv.now(), false
    end
  end
  self.next = self.next + PATHS_PER_STEP
  if self.next > #self.paths then end_round(self) end
end

---@param node mw.CoreNode
---@param warn fun(message: string)
return function(node, warn)
  local self = { node = node, warn = warn, paths = {}, next = 1, seen = {}, changed = {}, is_quiet = false }
  uv.new_timer():start(0, STEP_MS, loop.guard(function() step(self) end))
end
