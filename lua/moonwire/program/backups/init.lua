--- A server's backups: it takes them on a schedule or when asked, and keeps the newest.
--- The node copies the world, and a child process adds the other files and verifies the whole (complete.lua).
local await_ticket = require "moonwire.program.base.await_ticket"
local child = require "moonwire.program.base.child"
local columns = require "moonwire.shared.columns"
local config_text = require "moonwire.program.backups.config_text"
local duration = require "moonwire.shared.duration"
local files = require "moonwire.program.base.files"
local loop = require "moonwire.program.base.loop"
local paths = require "moonwire.shared.paths"
local text = require "moonwire.text"
local uv = require "luv"

local CHECK_MS, TIMEOUT_S = 1000, 3600

--- An automatic backup comes no sooner than this after the start, or after one that failed.
local PAUSE_S = 300

--- A backup leaves this much room on its disk, which may be the world's too.
local SPARE_BYTES = 64 * 1024 * 1024

---@alias mw.OnResult fun(text: string?, data: table|string|nil) gets a text and its data, or nil and a problem

---@class mw.Backups
---@field server mw.ServerProcess
---@field config mw.ServerConfig
---@field tried_at integer when the server started, or last began an automatic backup
---@field newest_at integer? of the automatic ones, once the folder has been read
---@field failure {at: integer, problem: string}? of the last automatic one
---@field unfinished table<string, string> the temporary file of each that is being written, by its path
local Backups = {}
Backups.__index = Backups

---@return string
function Backups:folder() return self.config.current.backup_folder or self.config.at_start.data .. "/backups" end

--- Lists the backups in the folder that this server has named, the newest first.
---@return {name: string, kind: "auto"|"manual", at: integer, bytes: integer}[]
function Backups:list()
  local list = {}
  for _, name in ipairs(files.list(self:folder())) do
    local kind = name:match "^(%l+)%-[%d-]+%.db$"
    local facts = (kind == "auto" or kind == "manual") and uv.fs_stat(self:folder() .. "/" .. name)
    list[#list + 1] = facts and { name = name, kind = kind, at = facts.mtime.sec, bytes = facts.size } or nil
  end
  table.sort(list, function(a, b) return a.at > b.at or a.at == b.at and a.name > b.name end)
  return list
end

--- Returns the path of one of those, or raises.
---@param name any its name, or that path
---@return string
function Backups:path_of(name)
  for _, backup in ipairs(self:list()) do
    local path = self:folder() .. "/" .. backup.name
    if name == backup.name or name == path then return path end
  end
  return text.fail('there is no backup "%s"; "backups" lists them', name)
end

---@return integer? due in seconds since 1970; nil for never
function Backups:next_at()
  local every_s = duration(self.config.current.backup_every)
  if not every_s then return nil end
  for _, backup in ipairs(self.newest_at and {} or self:list()) do
    self.newest_at = self.newest_at or backup.kind == "auto" and math.min(backup.at, os.time()) or nil
  end
  self.newest_at = self.newest_at or 0
  return math.max(self.tried_at + math.min(PAUSE_S, every_s), self.newest_at + every_s)
end

--- Answers `ctl backups`.
---@return string text
---@return table data
function Backups:describe()
  local function date(at) return os.date("!%Y-%m-%dT%H:%M:%SZ", at) end
  local list, next_at, rows = self:list(), self:next_at(), {}
  for index, backup in ipairs(list) do
    rows[index] = { backup.name, date(backup.at), ("%.1f MB"):format(backup.bytes / 1e6) }
  end
  local lines = { rows[1] and ("in %s:\n%s"):format(self:folder(), columns(rows)) or "there are no backups yet" }
  lines[2] = next_at and "the next is due at " .. date(next_at) or "none is taken automatically"
  lines[3] = self.failure and ("the one of %s failed: %s"):format(date(self.failure.at), self.failure.problem)
  return table.concat(lines, "\n"),
    { backups = list, folder = self:folder(), next_at = next_at, failure = self.failure }
end

--- Deletes the oldest backups of a kind, and what a server that was killed left unfinished. Deleting a large file takes
--- a while, so it is left to libuv's threads.
---@param self mw.Backups
---@param kind string
---@param newest string which stays, even if a wrong clock makes it look old
local function prune(self, kind, newest)
  local folder, kept = self:folder(), 1
  for _, backup in ipairs(self:list()) do
    if backup.kind == kind and folder .. "/" .. backup.name ~= newest then
      kept = kept + 1
      if kept > self.config.current.backup_keep then uv.fs_unlink(folder .. "/" .. backup.name, function() end) end
    end
  end
  for _, name in ipairs(next(self.unfinished) and {} or files.list(folder)) do
    if name:find "^%l+%-[%d-]+%.db%..*tmp" then uv.fs_unlink(folder .. "/" .. name, function() end) end
  end
end

--- Raises unless a backup can be written at this path.
---@param self mw.Backups
---@param path string
local function require_room(self, path)
  local function fail(problem) text.fail("cannot write the backup %s: %s", path, problem) end
  if uv.fs_lstat(path) or self.unfinished[path] then fail "it already exists, and a backup never overwrites a file" end
  local disk, world = uv.fs_statfs(path:match "^.*/" or "."), uv.fs_stat(self.config.at_start.data .. "/world.db")
  local free, needed = disk and disk.bavail * disk.bsize, (world and world.size or 0) + SPARE_BYTES
  if free and free < needed then
    fail(("it needs %d MiB on the disk, which has %d MiB free"):format(needed >> 20, free >> 20))
  end
end

--- Writes a backup at this path.
---@param self mw.Backups
---@param path string
---@param done fun(problem: string?)
local function write(self, path, done)
  local node, copy = self.server.node, ("%s.%d.tmp"):format(path, uv.os_getpid())
  local ok, ticket = pcall(function()
    require_room(self, path)
    return node:call("begin_backup", copy, path)
  end)
  if not ok then return done(tostring(ticket)) end
  self.unfinished[path] = copy
  local function finish(problem)
    self.unfinished[path] = nil
    if problem then uv.fs_unlink(copy, function() end) end
    done(problem)
  end
  await_ticket(node, ticket, function(problem)
    local builds, names = {}, {}
    for packed, name in function() return node:call("backup_mod", copy) end do
      builds[#builds + 1], names[#names + 1] = packed, name
    end
    if problem then return finish(problem) end
    local header = { copy = copy, path = path, key_file = self.config.at_start.data .. "/server.key" }
    header.config, header.names_mods = config_text(self.config, names)
    child.job(
      "complete_backup",
      header,
      function() return 0, table.remove(builds) end,
      TIMEOUT_S,
      function(_, why) finish(why and ("cannot write the backup %s: %s"):format(path, why)) end
    )
  end)
end

--- Takes a backup into the folder.
---@param self mw.Backups
---@param kind "auto"|"manual"
---@param done fun(path: string, problem: string?)
local function take_into_folder(self, kind, done)
  local stem = ("%s/%s-%s"):format(self:folder(), kind, os.date "!%Y-%m-%d-%H%M%S")
  local path, number = stem .. ".db", 1
  while uv.fs_lstat(path) or self.unfinished[path] do
    number = number + 1
    path = ("%s-%d.db"):format(stem, number)
  end
  local ok, problem = pcall(files.make_folder, self:folder())
  if not ok then return done(path, tostring(problem)) end
  write(self, path, function(why)
    if not why then prune(self, kind, path) end
    done(path, why)
  end)
end

--- Answers `ctl backup`.
---@param file string?
---@param done mw.OnResult
function Backups:take(file, done)
  local function answer(path, problem) done(not problem and "wrote " .. path or nil, problem or { file = path }) end
  if not file then return take_into_folder(self, "manual", answer) end
  write(self, paths.clean(file), function(problem) answer(file, problem) end)
end

---@param self mw.Backups
local function take_if_due(self)
  local due = self:next_at()
  if not due or os.time() < due or next(self.unfinished) or loop.is_stopping() or not self.server:is_hosting() then
    return
  end
  self.tried_at = os.time()
  take_into_folder(self, "auto", function(path, problem)
    self.failure = problem and { at = self.tried_at, problem = problem }
    if problem then return self.server:say("error", "the automatic backup failed: " .. problem) end
    self.newest_at = self.tried_at
    self.server:show { type = "log", side = "server", level = "info", text = "backed up to " .. path }
  end)
end

---@param server mw.ServerProcess
---@param config mw.ServerConfig
---@return mw.Backups
function Backups.new(server, config)
  local self = setmetatable({ server = server, config = config, tried_at = os.time(), unfinished = {} }, Backups)
  local timer = uv.new_timer()
  timer:start(CHECK_MS, CHECK_MS, loop.guard(function() take_if_due(self) end))
  loop.at_reset(function() timer:close() end)
  loop.at_close(function()
    for _, copy in pairs(self.unfinished) do
      os.remove(copy)
    end
  end)
  return self
end

return Backups
